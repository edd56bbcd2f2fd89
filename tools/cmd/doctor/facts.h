/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be learnt about a machine without privileges, and without opening any device. */
#ifndef TOOLS_CMD_DOCTOR_FACTS_H
#define TOOLS_CMD_DOCTOR_FACTS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/utsname.h>

#include "lab/installation.h"

#define VENDOR_BYTES 12

enum device_access {
	DEVICE_ABSENT,
	DEVICE_DENIED,
	DEVICE_USABLE,
};

struct facts {
	/* From CPUID. */
	char vendor[VENDOR_BYTES + 1];
	bool cpu_has_vmx, cpu_has_pt, virtual_machine;
	bool enlightened_vmcs; /* Hyper-V recommends it to its guest */

	/* From /proc/cpuinfo. The kernel drops VMX if the firmware has locked it off. */
	bool kernel_has_vmx, fred;
	bool vmx_too_old; /* it lacks EPT, unrestricted guests or the preemption timer */

	char release[sizeof(((struct utsname *)0)->release)];
	bool headers;
	const char
		*missing_config; /* an option that the module needs and the headers lack, or NULL */
	bool real_time; /* PREEMPT_RT */
	bool module_installed; /* by DKMS, for this kernel */
	bool secure_boot, signatures_enforced;

	enum device_access vm_device, control_device;
	bool root;
	uint64_t lockable_bytes;

	struct installation ptvisor;
};

/* Returns -1 after a message. */
int facts_gather(struct facts *facts);

/* The part that comes from files, which are looked for under root. It needs release. */
void facts_read_files(struct facts *facts, const char *root);

#endif
