// SPDX-License-Identifier: GPL-2.0-only
/*
 * Relay allocates and switches the sub-buffers. Reading is ours: relay's read() can see a record
 * before its bytes when it runs on another CPU, and needs a mounted debugfs, which a locked-down
 * kernel refuses.
 */
#include "trace/log.h"

#include <linux/debugfs.h>
#include <linux/percpu.h>
#include <linux/relay.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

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
	bool stopping, stopped;
};

struct record_start {
	u32 head, pid, vcpu;
	u64 time;
} __packed;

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
	return debugfs_create_file(name, 0, parent, NULL, NULL);
}

static int remove_file(struct dentry *dentry)
{
	debugfs_remove(dentry);
	return 0;
}

static int subbuf_is_free(struct rchan_buf *buf, void *subbuf, void *previous, size_t padding)
{
	const struct event_log *log = buf->chan->private_data;
	u64 tail = smp_load_acquire(&per_cpu_ptr(log->cpus, buf->cpu)->tail);

	return buf->subbufs_produced - tail / buf->chan->subbuf_size < buf->chan->n_subbufs;
}

static const struct rchan_callbacks callbacks = {
	.subbuf_start = subbuf_is_free,
	.create_buf_file = create_file,
	.remove_buf_file = remove_file,
};

struct event_log *log_open(u32 subbuf_bytes, u32 subbuf_count, wait_queue_head_t *reader)
{
	static atomic_t serial;
	struct event_log *log = kzalloc(sizeof(*log), GFP_KERNEL);
	char name[24];

	if (!log)
		return NULL;
	log->reader = reader;
	log->cpus = alloc_percpu(struct log_cpu);
	snprintf(name, sizeof(name), "log%u.", atomic_inc_return(&serial));
	if (log->cpus)
		log->channel = relay_open(name, debugfs_folder, subbuf_bytes, subbuf_count,
					  &callbacks, log);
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

static bool append(struct event_log *log, int cpu, struct log_writer *writer, u32 head,
		   const u32 *data)
{
	struct rchan_buf *buf = *per_cpu_ptr(log->channel->buf, cpu);
	struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);
	size_t words = head >> PTV_RECORD_WORDS_SHIFT & PTV_RECORD_WORDS_MASK;
	size_t start =
		PTV_RECORD_HEADER_BYTES + (head & PTV_RECORD_TIMED ? PTV_RECORD_TIME_BYTES : 0);
	size_t size = start + words * sizeof(u32);
	bool switching = buf->offset + size > log->channel->subbuf_size;
	struct record_start *record;

	if (unlikely(switching) && !relay_switch_subbuf(buf, size))
		return false;

	record = buf->data + buf->offset;
	record->head = head;
	record->pid = writer->pid;
	record->vcpu = writer->vcpu;
	if (head & PTV_RECORD_TIMED) {
		record->time = ktime_get_mono_fast_ns();
		state->last = writer;
		writer->cpu = cpu;
	}
	for (size_t i = 0; i < words; i++)
		((u32 *)((u8 *)record + start))[i] = data[i];

	buf->offset += size;
	smp_store_release(&state->head,
			  buf->subbufs_produced * log->channel->subbuf_size + buf->offset);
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
static bool anchor(struct event_log *log, int cpu, struct log_writer *writer)
{
	return (writer->cpu == cpu && this_cpu_read(log->cpus->last) == writer) ||
	       append(log, cpu, writer, PTV_EVENT_CONTINUED | PTV_RECORD_TIMED, NULL);
}

void log_write(struct event_log *log, struct log_writer *writer, u32 head, const u32 *data)
{
	struct log_cpu *state = this_cpu_ptr(log->cpus);
	int cpu = smp_processor_id();

	if (READ_ONCE(log->stopping))
		return;
	if ((!state->unreported || report_losses(log, cpu, writer)) &&
	    ((head & PTV_RECORD_TIMED) || anchor(log, cpu, writer)) &&
	    append(log, cpu, writer, head, data))
		return;

	WRITE_ONCE(state->lost, state->lost + 1);
	state->unreported++;
	state->loser = *writer;
}

void log_stop(struct event_log *log)
{
	if (log->stopped)
		return;
	WRITE_ONCE(log->stopping, true);
	synchronize_rcu_expedited();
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

/* Copies from the sub-buffer that holds the tail, and steps over its padding at the end. */
static ssize_t read_subbuf(struct event_log *log, u32 cpu, u64 head, u8 __user *to, size_t room)
{
	const struct rchan_buf *buf = *per_cpu_ptr(log->channel->buf, cpu);
	struct log_cpu *state = per_cpu_ptr(log->cpus, cpu);
	size_t size = log->channel->subbuf_size;
	size_t index = state->tail / size % log->channel->n_subbufs;
	size_t offset = state->tail % size;
	bool complete = head / size > state->tail / size;
	size_t end = complete ? size - buf->padding[index] : head % size;
	size_t count = min(end - offset, room);

	if (copy_to_user(to, buf->start + index * size + offset, count))
		return -EFAULT;
	smp_store_release(&state->tail,
			  state->tail +
				  (complete && offset + count == end ? size - offset : count));
	return count;
}

ssize_t log_read(struct event_log *log, u32 cpu, u8 __user *to, size_t room)
{
	struct log_cpu *state;
	size_t done = 0;

	if (cpu >= nr_cpu_ids)
		return -ENOENT;
	if (!cpu_possible(cpu))
		return 0;
	state = per_cpu_ptr(log->cpus, cpu);

	while (done < room) {
		ssize_t count;
		u64 head;

		/* No writer is left to report the last losses. */
		if (log->stopped)
			report_losses(log, cpu, &state->loser);
		head = smp_load_acquire(&state->head);
		if (head == state->tail)
			break;
		count = read_subbuf(log, cpu, head, to + done, room - done);
		if (count < 0)
			return done ? (ssize_t)done : count;
		done += count;
		cond_resched();
	}
	return done;
}
