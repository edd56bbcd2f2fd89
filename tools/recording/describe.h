/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of a manifest. Each returns a new reference, or NULL when memory runs out. */
#ifndef TOOLS_RECORDING_DESCRIBE_H
#define TOOLS_RECORDING_DESCRIBE_H

#include <jansson.h>

#include "recording/flow_drain.h"
#include "recording/log_drain.h"
#include "recording/recorder.h"

/* A string, because most JSON readers round integers above 2^53. */
json_t *describe_hex(uint64_t value);

/* Drops the whole array if the item is missing, so that the failure reaches the caller. */
json_t *describe_append(json_t *array, json_t *item);

/* A whole manifest, of a recording that has just begun on this machine. */
json_t *describe_start(const struct recorder_options *options);

json_t *describe_outcome(enum guest_outcome outcome);
json_t *describe_logs(const struct log_drain *drain);
json_t *describe_streams(const struct flow_drain *drain);
json_t *describe_vcpu(unsigned int vcpu, const struct kvm_regs *regs,
		      const struct kvm_sregs *sregs);

#endif
