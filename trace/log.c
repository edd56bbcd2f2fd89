// SPDX-License-Identifier: GPL-2.0-only
/*
 * Relay allocates and switches the sub-buffers. Reading is ours: relay's read() can see a record
 * before its bytes when it runs on another CPU, and needs a mounted debugfs, which a locked-down
 * kernel refuses.
 */
#include "trace/log.h"

#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/percpu.h>
#include <linux/relay.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/uaccess.h>

#include "compat.h"

/* An exit has some 200 bytes of records, so this is enough for thousands of vCPUs on one CPU. */
#define HEADROOM_BYTES SZ_512K

struct log_cpu {
	/* Positions count from the start of the log, padding included. */
	u64 head, tail;
	u64 lost, unreported;
	const struct log_writer *last; /* who wrote the last timed record; only compared */
	struct log_writer loser; /* who lost the last record */
};

struct event_log {
	struct rchan *channel;
	struct log_cpu __percpu *cpus;
	wait_queue_head_t *reader;
	wait_queue_head_t writers;
	u32 headroom; /* sub-buffers beyond those that were asked for; 0 unless it is lossless */
	bool stopping, stopped;
};

static struct dentry *debugfs_folder;

void log_module_init(void)
{
	debugfs_folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
}

void log_module_exit(void)
{
	debugfs_remove(debugfs_folder);
}

/* Relay insists on a file per buffer. Its size shows the bytes produced; it cannot be read. */
static struct dentry *create_file(const char *name, struct dentry *parent, umode_t mode,
				  struct rchan_buf *buf, int *is_global)
{
	return debugfs_create_file(name, 0, parent, NULL, (const struct file_operations *)NULL);
}

static int remove_file(struct dentry *dentry)
{
	debugfs_remove(dentry);
	return 0;
}

/* The one that is being written counts as free. */
static size_t free_subbufs(const struct rchan_buf *buf)
{
	const struct event_log *log = buf->chan->private_data;
	u64 tail = smp_load_acquire(&per_cpu_ptr(log->cpus, buf->cpu)->tail);

	return buf->chan->n_subbufs -
	       (READ_ONCE(buf->subbufs_produced) - tail / buf->chan->subbuf_size);
}

static int subbuf_is_free(struct rchan_buf *buf, SUBBUF_START_PARAMETERS)
{
	return free_subbufs(buf) > 0;
}

static const struct rchan_callbacks callbacks = {
	.subbuf_start = subbuf_is_free,
	.create_buf_file = create_file,
	.remove_buf_file = remove_file,
};

struct event_log *log_open(u32 subbuf_bytes, u32 subbuf_count, bool lossless,
			   wait_queue_head_t *reader)
{
	static atomic_t serial;
	struct event_log *log = kzalloc(sizeof(*log), GFP_KERNEL);
	char name[24];

	if (!log)
		return NULL;
	log->reader = reader;
	init_waitqueue_head(&log->writers);
	log->headroom = lossless ? DIV_ROUND_UP(HEADROOM_BYTES, subbuf_bytes) : 0;
	log->cpus = alloc_percpu(struct log_cpu);
	snprintf(name, sizeof(name), "log%u.", atomic_inc_return(&serial));
	if (log->cpus)
		log->channel = relay_open(name, debugfs_folder, subbuf_bytes,
					  subbuf_count + log->headroom, &callbacks, log);
	if (!log->channel) {
		log_close(log);
		return NULL;
	}
	return log;
}

void log_close(struct event_log *log)
{
	relay_close(log->channel);
	free_percpu(log->cpus);
	kfree(log);
}

static struct rchan_buf *buffer_of(const struct event_log *log, int cpu)
{
	return *per_cpu_ptr(log->channel->buf, cpu);
}

static bool is_in_headroom(const struct event_log *log, int cpu)
{
	return log->headroom && free_subbufs(buffer_of(log, cpu)) <= log->headroom;
}

static void publish(struct log_cpu *state, struct rchan_buf *buf, const u8 *end)
{
	buf->offset = end - (u8 *)buf->data;
	smp_store_release(&state->head,
			  buf->subbufs_produced * buf->chan->subbuf_size + buf->offset);
}

static bool append(struct event_log *log, int cpu, struct log_writer *writer, u32 head,
		   const u32 *data)
{
	struct rchan_buf *buf = buffer_of(log, cpu);
	struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);
	size_t size = record_size(head);
	bool switching = buf->offset + size > log->channel->subbuf_size;
	u8 *at;

	if (unlikely(switching) && !relay_switch_subbuf(buf, size))
		return false;

	at = buf->data + buf->offset;
	record_store(at, &writer->origin, head, data);
	if (head & PTV_RECORD_TIMED) {
		state->last = writer;
		writer->cpu = cpu;
	}
	publish(state, buf, at + size);
	if (unlikely(switching))
		wake_up(log->reader);
	return true;
}

static bool report_losses(struct event_log *log, int cpu, struct log_writer *writer)
{
	struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);

	while (state->unreported) {
		u32 count = min_t(u64, state->unreported, U32_MAX);

		if (!append(log, cpu, writer, RECORD_HEAD(PTV_EVENT_LOST, 1) | PTV_RECORD_TIMED,
			    &count))
			return false;
		state->unreported -= count;
	}
	return true;
}

/* Readers merge by time, so an untimed record must stand behind a timed one of its own vCPU. */
static bool is_anchored(const struct log_cpu *state, const struct log_writer *writer)
{
	return writer->cpu == smp_processor_id() && state->last == writer;
}

void log_write(struct event_log *log, struct log_writer *writer, u32 head, const u32 *data)
{
	struct log_cpu *state = this_cpu_ptr(log->cpus);
	int cpu = smp_processor_id();

	if (READ_ONCE(log->stopping))
		return;
	if ((!state->unreported || report_losses(log, cpu, writer)) &&
	    ((head & PTV_RECORD_TIMED) || is_anchored(state, writer) ||
	     append(log, cpu, writer, PTV_EVENT_CONTINUED | PTV_RECORD_TIMED, NULL)) &&
	    append(log, cpu, writer, head, data)) {
		if (is_in_headroom(log, cpu)) {
			writer->must_wait = true;
			writer->full_cpu = cpu;
		}
		return;
	}
	WRITE_ONCE(state->lost, state->lost + 1);
	state->unreported++;
	state->loser = *writer;
}

int log_wait(struct event_log *log, struct log_writer *writer)
{
	int cpu = writer->full_cpu;

	if (wait_event_interruptible(log->writers,
				     READ_ONCE(log->stopping) || !is_in_headroom(log, cpu)))
		return -EINTR;
	writer->must_wait = false;
	return 0;
}

void log_reserve(struct log_reservation *reservation, struct event_log *log,
		 const struct log_writer *writer)
{
	struct log_cpu *state = this_cpu_ptr(log->cpus);
	struct rchan_buf *buf = this_cpu_read(*log->channel->buf);

	if (READ_ONCE(log->stopping) || state->unreported || !is_anchored(state, writer))
		return;
	reservation->at = buf->data + buf->offset;
	reservation->end = buf->data + log->channel->subbuf_size;
	reservation->origin = writer->origin;
	reservation->state = state;
	reservation->buf = buf;
}

void log_commit(struct log_reservation *reservation)
{
	if (!reservation->end)
		return;
	reservation->end = NULL;
	publish(reservation->state, reservation->buf, reservation->at);
}

void log_stop(struct event_log *log)
{
	if (log->stopped)
		return;
	WRITE_ONCE(log->stopping, true);
	wake_up(&log->writers);
	synchronize_rcu_expedited();
	/* RCU may take a CPU that runs a guest for idle, though it holds a reservation. */
	kick_all_cpus_sync();
	log->stopped = true;
}

bool log_has_full_subbuf(const struct event_log *log)
{
	size_t size = log->channel->subbuf_size;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);

		if (READ_ONCE(state->head) / size > READ_ONCE(state->tail) / size)
			return true;
	}
	return false;
}

u64 log_lost(const struct event_log *log)
{
	u64 lost = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		lost += READ_ONCE(per_cpu_ptr(log->cpus, cpu)->lost);
	return lost;
}

static ssize_t deliver(struct log_sink *sink, const u8 *bytes, size_t count)
{
	if (sink->file)
		return count ? kernel_write(sink->file, bytes, count, &sink->offset) ?: -EIO : 0;
	if (copy_to_user(sink->user + sink->offset, bytes, count))
		return -EFAULT;
	sink->offset += (loff_t)count;
	return (ssize_t)count;
}

/* Takes from the sub-buffer that holds the tail, and steps over its padding at the end. */
static ssize_t read_subbuf(struct event_log *log, u32 cpu, u64 head, struct log_sink *sink,
			   size_t room)
{
	const struct rchan_buf *buf = buffer_of(log, cpu);
	struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);
	size_t size = log->channel->subbuf_size;
	size_t index = state->tail / size % log->channel->n_subbufs;
	size_t offset = state->tail % size;
	bool complete = head / size > state->tail / size;
	size_t end = complete ? size - buf->padding[index] : head % size;
	ssize_t count = deliver(sink, buf->start + index * size + offset, min(end - offset, room));

	if (count < 0)
		return count;
	smp_store_release(&state->tail,
			  state->tail +
				  (complete && offset + count == end ? size - offset : count));
	return count;
}

int log_read(struct event_log *log, u32 cpu, struct log_sink *sink, size_t room)
{
	struct log_cpu *state;
	ssize_t count = 0;

	if (cpu >= nr_cpu_ids)
		return -ENOENT;
	if (!cpu_possible(cpu))
		return 0;
	state = per_cpu_ptr(log->cpus, cpu);

	while (room) {
		u64 head;

		/* No writer is left to report the last losses. */
		if (log->stopped) {
			preempt_disable();
			report_losses(log, cpu, &state->loser);
			preempt_enable();
		}
		head = smp_load_acquire(&state->head);
		if (head == state->tail)
			break;
		count = read_subbuf(log, cpu, head, sink, room);
		if (count < 0)
			break;
		room -= count;
		cond_resched();
	}
	wake_up(&log->writers);
	return count < 0 ? (int)count : 0;
}

size_t log_capacity(const struct event_log *log)
{
	return log->channel->subbuf_size * log->channel->n_subbufs;
}
