/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One vCPU's flow between its writer, the vCPU, and its reader, the control device: the engine on
 * a software unit, and the code that the packets refer to.
 */
#ifndef PT_STREAM_H
#define PT_STREAM_H

#include <linux/kfifo.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "pt/buffer.h"
#include "pt/soft.h"

struct pt_stream {
	raw_spinlock_t lock; /* over the engine, the unit and the counters; interrupts off */
	struct pt_engine engine;
	struct soft_unit soft;
	u64 gaps, stops;

	u32 pid, vcpu;
	wait_queue_head_t *reader;
	wait_queue_head_t writer;
	struct kfifo code;
	struct pt_buffer buffer;
};

/* Returns it tracing, or NULL without memory. reader is woken when a drain is needed. */
struct pt_stream *stream_create(u64 buffer_bytes, u32 pid, u32 vcpu, wait_queue_head_t *reader);
void stream_free(struct pt_stream *stream);
void stream_stop(struct pt_stream *stream);

/* The writer's side. Under the lock: whether there is room for one more guest run. */
bool stream_has_room(struct pt_stream *stream);

/* Under the lock: from here on these bytes are at address. False without room. */
bool stream_add_code(struct pt_stream *stream, u64 address, const u8 *bytes, u32 size);

/* Sleeps until the stream needs no drain, or a signal comes. False once the stream has ended. */
bool stream_wait(struct pt_stream *stream);

/* The reader's side; one reader at a time. The reads return a byte count or a negative errno. */
bool stream_needs_drain(struct pt_stream *stream);
void stream_status(struct pt_stream *stream, struct ptv_flow_status *status);
ssize_t stream_read_trace(struct pt_stream *stream, u8 __user *to, size_t room);
ssize_t stream_read_code(struct pt_stream *stream, u8 __user *to, size_t room);

#endif
