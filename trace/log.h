/* SPDX-License-Identifier: GPL-2.0-only */
/* An event log: kvmtrace records in a relay buffer per host CPU. */
#ifndef TRACE_LOG_H
#define TRACE_LOG_H

#include <linux/types.h>
#include <linux/wait.h>

#include "ptvisor/events.h"
#include "ptvisor/record.h"
#include "trace/clock.h"

struct event_log;
struct file;

/* The words of a record that say whose it is. */
struct log_origin {
	u32 pid, vcpu;
};

/* A vCPU as one log knows it. */
struct log_writer {
	struct log_origin origin;
	int cpu; /* where its last timed record went; -1 at first */
	bool must_wait; /* it has written into the headroom of full_cpu; see log_wait() */
	int full_cpu;
};

/*
 * The rest of a CPU's sub-buffer, lent to one writer while interrupts are off. Its records then
 * cost only their stores. It has no room while end is NULL.
 */
struct log_reservation {
	u8 *at, *end;
	struct log_origin origin;
	struct log_cpu *state;
	struct rchan_buf *buf;
};

/* Where a reader wants its bytes: at user, or if there is a file, at its offset. */
struct log_sink {
	u8 __user *user;
	struct file *file;
	loff_t offset; /* moves past the bytes, for either */
};

/* A record's head word, for an event with so many data words. */
#define RECORD_HEAD(event, words) ((event) | (u32)(words) << PTV_RECORD_WORDS_SHIFT)

void log_module_init(void);
void log_module_exit(void);

/* NULL on failure. reader is woken for each complete sub-buffer. */
struct event_log *log_open(u32 subbuf_bytes, u32 subbuf_count, bool lossless,
			   wait_queue_head_t *reader);
void log_close(struct event_log *log);

/* With preemption off, and not from an interrupt. A record that does not fit is counted. */
void log_write(struct event_log *log, struct log_writer *writer, u32 head, const u32 *data);

/*
 * A record is written where its writer cannot sleep, so a full lossless log takes it into its headroom.
 * The writer then calls this before it causes more. -EINTR for a signal, and it must call again.
 */
int log_wait(struct event_log *log, struct log_writer *writer);

/*
 * Interrupts stay off from the first to the second, which shows the records to the reader. Nothing
 * else may write to the log in between. The reservation has no room if log_write() has more to do.
 */
void log_reserve(struct log_reservation *reservation, struct event_log *log,
		 const struct log_writer *writer);
void log_commit(struct log_reservation *reservation);

/* When this returns, nothing is being written and nothing more will be. */
void log_stop(struct event_log *log);

bool log_has_full_subbuf(const struct event_log *log);
u64 log_lost(const struct event_log *log);
size_t log_capacity(const struct event_log *log); /* of one CPU, in bytes */

/* One reader at a time. Takes up to room bytes. -ENOENT, -EFAULT or the file's error. */
int log_read(struct event_log *log, u32 cpu, struct log_sink *sink, size_t room);

static __always_inline unsigned int record_words(u32 head)
{
	return head >> PTV_RECORD_WORDS_SHIFT & PTV_RECORD_WORDS_MASK;
}

static __always_inline size_t record_size(u32 head)
{
	return PTV_RECORD_HEADER_BYTES + (head & PTV_RECORD_TIMED ? PTV_RECORD_TIME_BYTES : 0) +
	       record_words(head) * sizeof(u32);
}

static __always_inline void record_store(u8 *at, const struct log_origin *origin, u32 head,
					 const u32 *data)
{
	struct {
		u32 head;
		struct log_origin origin;
		u64 time;
	} __packed *start = (void *)at;
	u32 *words = (u32 *)(at + record_size(head)) - record_words(head);

	start->head = head;
	start->origin = *origin;
	if (head & PTV_RECORD_TIMED)
		start->time = log_clock_now();
#pragma GCC unroll 5
	for (unsigned int i = 0; i < record_words(head); i++)
		words[i] = data[i];
}

/* False if there is no room. */
static __always_inline bool log_write_reserved(struct log_reservation *reservation, u32 head,
					       const u32 *data)
{
	u8 *at = reservation->at;

	if (unlikely((uintptr_t)at + record_size(head) > (uintptr_t)reservation->end))
		return false;
	reservation->at = at + record_size(head);
	record_store(at, &reservation->origin, head, data);
	return true;
}

#endif
