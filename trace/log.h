/* SPDX-License-Identifier: GPL-2.0-only */
/* An event log: kvmtrace records in a relay buffer per host CPU. */
#ifndef TRACE_LOG_H
#define TRACE_LOG_H

#include <linux/types.h>
#include <linux/wait.h>

#include "ptvisor/events.h"
#include "ptvisor/record.h"

struct event_log;

/* A vCPU as one log knows it. */
struct log_writer {
	u32 pid, vcpu;
	int cpu; /* where its last timed record went; -1 at first */
};

/* A record's head word, for an event with so many data words. */
#define RECORD_HEAD(event, words) ((event) | (u32)(words) << PTV_RECORD_WORDS_SHIFT)

void log_module_init(void);
void log_module_exit(void);

/* NULL on failure. reader is woken for each complete sub-buffer. */
struct event_log *log_open(u32 subbuf_bytes, u32 subbuf_count, wait_queue_head_t *reader);
void log_close(struct event_log *log);

/* With preemption off, and not from an interrupt. A record that does not fit is counted. */
void log_write(struct event_log *log, struct log_writer *writer, u32 head, const u32 *data);

/* When this returns, nothing is being written and nothing more will be. */
void log_stop(struct event_log *log);

bool log_has_full_subbuf(const struct event_log *log);
u64 log_lost(const struct event_log *log);

/* One reader at a time. Returns a byte count, -ENOENT or -EFAULT. */
ssize_t log_read(struct event_log *log, u32 cpu, u8 __user *to, size_t room);

#endif
