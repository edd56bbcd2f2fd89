/* SPDX-License-Identifier: GPL-2.0-only */
/* A vCPU's records, on their way to the log of its VM's session and to that of the machine's. */
#ifndef VMM_SESSION_VCPU_LOG_H
#define VMM_SESSION_VCPU_LOG_H

#include "vmm/session/session.h"

struct vcpu_logs {
	struct session *session; /* the VM's, or NULL */
	bool *kicked; /* the vCPU's flag, which ends its guest loop */
	struct log_reservation reservation;
	struct log_writer own, machine;
	bool in_loop; /* between vcpu_log_begin() and vcpu_log_end() */
	bool quiet; /* this exit happened only for the tracer, and is not logged */
	bool entry_logged;
};

void vcpu_log_init(struct vcpu_logs *logs, struct session *session, struct log_origin origin,
		   bool *kicked);

/* Around the guest loop, with interrupts off throughout. */
void vcpu_log_begin(struct vcpu_logs *logs);
void vcpu_log_end(struct vcpu_logs *logs);

/* Sleeps while the vCPU has filled a lossless log. -EINTR for a signal. */
int vcpu_log_wait(struct vcpu_logs *logs);

/* For a record that the reservation cannot take. The words come in pairs, so that all fit in registers. */
void vcpu_log_slowly(struct vcpu_logs *logs, u32 head, u64 first, u64 second, u32 last);

static __always_inline void vcpu_log_record(struct vcpu_logs *logs, u32 head,
					    const u32 words[PTV_RECORD_WRITTEN_WORDS])
{
	if (!logs->quiet && !log_write_reserved(&logs->reservation, head, words))
		vcpu_log_slowly(logs, head, (u64)words[1] << 32 | words[0],
				(u64)words[3] << 32 | words[2], words[4]);
}

/* vcpu_log(logs, NAME, words...), with a name from include/ptvisor/events.h. */
#define vcpu_log(logs, name, ...) VCPU_LOG(logs, PTV_EVENT_##name, __VA_ARGS__)
#define vcpu_log_timed(logs, name, ...) \
	VCPU_LOG(logs, PTV_EVENT_##name | PTV_RECORD_TIMED, __VA_ARGS__)
#define LOG_64(value) lower_32_bits(value), upper_32_bits(value)

#define VCPU_LOG(logs, event, ...)                                                         \
	do {                                                                               \
		const u32 words_[1 + PTV_RECORD_WRITTEN_WORDS] = { 0, __VA_ARGS__ };       \
		const size_t count_ = sizeof((u32[]){ 0, __VA_ARGS__ }) / sizeof(u32) - 1; \
                                                                                           \
		BUILD_BUG_ON(count_ > PTV_RECORD_WRITTEN_WORDS);                           \
		vcpu_log_record(logs, RECORD_HEAD(event, count_), words_ + 1);             \
	} while (0)

#endif
