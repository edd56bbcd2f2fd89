// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/import/writer.h"

#include <ptvisor/events.h>

#include "common/message.h"
#include "recording/layout.h"

#define BUFFER_WORDS 4096
#define MAX_RECORD_WORDS                                                        \
	((PTV_RECORD_HEADER_BYTES + PTV_RECORD_TIME_BYTES) / sizeof(uint32_t) + \
	 PTV_RECORD_WRITTEN_WORDS)

struct cpu_log {
	unsigned int cpu; /* first, as the key */
	struct folder_file file;
	const struct record_source *last; /* of the last timed record */
	size_t used;
	uint32_t buffer[BUFFER_WORDS];
};

static int compare_cpus(const void *left, const void *right)
{
	return compare_numbers(*(const unsigned int *)left, *(const unsigned int *)right);
}

void log_writer_init(struct log_writer *writer, const struct folder *folder)
{
	*writer = (struct log_writer){ folder, SET_OF(struct cpu_log, compare_cpus) };
}

static struct cpu_log *add_log(struct log_writer *writer, unsigned int cpu)
{
	struct cpu_log *log;

	if (cpu > MAX_FILE_NUMBER) {
		message("a recording cannot hold CPU %u", cpu);
		return NULL;
	}
	log = set_add(&writer->logs,
		      &(struct cpu_log){ .cpu = cpu, .used = 1, .buffer = { PTV_RECORD_MAGIC } });
	if (!log || folder_file_create(&log->file, writer->folder, layout_name(FILE_LOG, cpu).text))
		return NULL;
	return log;
}

static int flush(struct cpu_log *log)
{
	size_t size = log->used * sizeof(*log->buffer);

	log->used = 0;
	return log->file.name ? folder_file_append(&log->file, log->buffer, size) : -1;
}

static int append(struct cpu_log *log, struct record_source *source, uint32_t head,
		  const uint32_t *data, unsigned int words)
{
	if (log->used + MAX_RECORD_WORDS > BUFFER_WORDS && flush(log))
		return -1;
	log->buffer[log->used++] = head | words << PTV_RECORD_WORDS_SHIFT;
	log->buffer[log->used++] = source->pid;
	log->buffer[log->used++] = source->vcpu;
	if (head & PTV_RECORD_TIMED) {
		log->buffer[log->used++] = source->time;
		log->buffer[log->used++] = source->time >> 32;
		log->last = source;
		source->anchor = log;
	}
	for (unsigned int i = 0; i < words; i++)
		log->buffer[log->used++] = data[i];
	return 0;
}

int log_writer_put(struct log_writer *writer, struct record_source *source, uint32_t head,
		   const uint32_t *data, unsigned int words)
{
	struct cpu_log *log = set_find(&writer->logs, &source->cpu) ?: add_log(writer, source->cpu);

	if (!log)
		return -1;
	if (!(head & PTV_RECORD_TIMED) && (log->last != source || source->anchor != log) &&
	    append(log, source, PTV_EVENT_CONTINUED | PTV_RECORD_TIMED, NULL, 0))
		return -1;
	return append(log, source, head, data, words);
}

json_t *log_writer_finish(struct log_writer *writer)
{
	json_auto_t *logs = json_array();
	int failed = 0;

	for (size_t i = 0; i < writer->logs.count; i++) {
		struct cpu_log *log = writer->logs.items[i];

		failed |= flush(log);
		failed |= folder_file_close(&log->file);
		if (json_array_append_new(logs, json_pack("{si sI}", "cpu", log->cpu, "bytes",
							  (json_int_t)log->file.bytes)))
			failed = fail("out of memory");
	}
	set_free(&writer->logs);
	return failed ? NULL : json_incref(logs);
}
