// SPDX-License-Identifier: GPL-2.0-only
#include "pt/stream.h"

#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <asm/processor.h>

#define CODE_FIFO_BYTES SZ_256K

/* More than one guest run can add before its first instructions are known. */
#define CODE_RESERVE (8 * (sizeof(struct ptv_code_record) + PTV_CODE_MAX_BYTES))

struct pt_stream *stream_create(u64 buffer_bytes, u32 pid, u32 vcpu, wait_queue_head_t *reader)
{
	struct pt_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL_ACCOUNT);

	if (!stream)
		return NULL;
	if (buffer_alloc(&stream->buffer, buffer_bytes) ||
	    kfifo_alloc(&stream->code, CODE_FIFO_BYTES, GFP_KERNEL_ACCOUNT | __GFP_NOWARN)) {
		stream_free(stream);
		return NULL;
	}

	raw_spin_lock_init(&stream->lock);
	init_waitqueue_head(&stream->writer);
	stream->reader = reader;
	stream->pid = pid;
	stream->vcpu = vcpu;
	soft_init(&stream->soft, &host_memory, boot_cpu_data.x86_phys_bits);
	engine_attach(&stream->engine, &stream->soft.unit, &stream->buffer.layout);
	engine_start(&stream->engine);
	return stream;
}

void stream_free(struct pt_stream *stream)
{
	kfifo_free(&stream->code);
	buffer_free(&stream->buffer);
	kfree(stream);
}

void stream_stop(struct pt_stream *stream)
{
	raw_spin_lock_irq(&stream->lock);
	engine_stop(&stream->engine);
	raw_spin_unlock_irq(&stream->lock);
	wake_up(&stream->writer);
}

static bool code_full(struct pt_stream *stream)
{
	return kfifo_avail(&stream->code) < CODE_RESERVE;
}

bool stream_has_room(struct pt_stream *stream)
{
	return engine_check(&stream->engine) == PTV_FLOW_TRACING && !code_full(stream);
}

bool stream_add_code(struct pt_stream *stream, u64 address, const u8 *bytes, u32 size)
{
	struct ptv_code_record record = { .address = address, .size = size };

	if (kfifo_avail(&stream->code) < sizeof(record) + size)
		return false;
	record.trace_offset = engine_cut(&stream->engine);
	kfifo_in(&stream->code, &record, sizeof(record));
	kfifo_in(&stream->code, bytes, size);
	return true;
}

bool stream_needs_drain(struct pt_stream *stream)
{
	enum ptv_flow_state state = READ_ONCE(stream->engine.state);

	return state == PTV_FLOW_PAUSED || (state == PTV_FLOW_TRACING && code_full(stream));
}

bool stream_wait(struct pt_stream *stream)
{
	if (stream_needs_drain(stream)) {
		wake_up(stream->reader);
		if (wait_event_interruptible(stream->writer, !stream_needs_drain(stream)))
			return true;
	}
	return READ_ONCE(stream->engine.state) == PTV_FLOW_TRACING;
}

void stream_status(struct pt_stream *stream, struct ptv_flow_status *status)
{
	raw_spin_lock_irq(&stream->lock);
	*status = (struct ptv_flow_status){
		.stream = status->stream,
		.pid = stream->pid,
		.vcpu = stream->vcpu,
		.state = stream->engine.state,
		.unit = PTV_UNIT_SOFTWARE,
		.rtit_ctl = stream->engine.ctl | PT_CTL_TRACE_EN,
		.fills = stream->engine.fills,
		.gaps = stream->gaps,
		.stops = stream->stops,
	};
	raw_spin_unlock_irq(&stream->lock);
}

ssize_t stream_read_trace(struct pt_stream *stream, u8 __user *to, size_t room)
{
	u64 bytes;

	raw_spin_lock_irq(&stream->lock);
	bytes = engine_drainable(&stream->engine);
	raw_spin_unlock_irq(&stream->lock);
	if (!bytes)
		return 0;
	if (bytes > room)
		return -ENOSPC;

	/* No lock is needed: only this reader can make the unit write again. */
	if (buffer_copy(&stream->buffer, to, bytes))
		return -EFAULT;

	raw_spin_lock_irq(&stream->lock);
	engine_drained(&stream->engine);
	raw_spin_unlock_irq(&stream->lock);
	wake_up(&stream->writer);
	return bytes;
}

ssize_t stream_read_code(struct pt_stream *stream, u8 __user *to, size_t room)
{
	unsigned int copied = 0;
	int err = kfifo_to_user(&stream->code, to, min_t(size_t, room, CODE_FIFO_BYTES), &copied);

	wake_up(&stream->writer);
	return copied ? (ssize_t)copied : err;
}
