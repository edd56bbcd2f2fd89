/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a recording: drains a session of the control device into a folder, on its own thread. */
#ifndef TOOLS_RECORDING_RECORDER_H
#define TOOLS_RECORDING_RECORDER_H

#include <jansson.h>
#include <linux/kvm.h>
#include <ptvisor/control.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ram_range;
struct recorder;

struct recorder_options {
	const char *folder; /* new, empty, or an earlier recording, which is replaced */
	const char *guest; /* whose events these are: the image's name */
	const char *symbols; /* an ELF file or a map to copy in, or NULL */
	uint64_t symbols_offset; /* from its addresses to where the code runs */
	uint32_t intercepts; /* PTV_INTERCEPT_* */
	uint32_t log_bytes; /* per host CPU; 0 for the default */
	bool catch_crash; /* for another process's guests: save the first triple fault's state */
	bool flow;
	bool flow_with_hardware; /* flow even without the above, if the hardware unit is usable */
	struct ptv_flow_config flow_config; /* a buffer of 0 bytes is the default one */
};

enum guest_outcome {
	OUTCOME_POWERED_OFF,
	OUTCOME_FAILED, /* it wrote a value other than 0 to port 0xf4 */
	OUTCOME_CRASHED,
	OUTCOME_HUNG,
	OUTCOME_ERROR, /* ptvisor could not go on */
	OUTCOME_COMMAND_ENDED, /* of ptvisor record, which cannot tell how its guests fared */
};

/*
 * Records the VMs that this process creates from now on. options->folder must outlive the
 * recorder; destination_check() tells beforehand whether it will do. NULL after a message.
 */
struct recorder *recorder_start(const struct recorder_options *options);

/* Writes out all flow so far. Not for a flight recorder. -1 after a message. */
int recorder_flush(struct recorder *recorder);

/* Keeps a vCPU's last state for the manifest. */
void recorder_final_state(struct recorder *recorder, unsigned int vcpu, const struct kvm_regs *regs,
			  const struct kvm_sregs *sregs);

/* Adds a key to the manifest, and takes over its value. */
void recorder_note(struct recorder *recorder, const char *key, json_t *value);

/* Saves the guest's RAM, once its vCPUs have stopped. -1 after a message. */
int recorder_final_memory(struct recorder *recorder, const struct ram_range *ranges, size_t count);

/* Drains to the end, completes the manifest, reports losses and frees. -1 after a message. */
int recorder_finish(struct recorder *recorder, enum guest_outcome outcome);

#endif
