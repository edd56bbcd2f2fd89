// SPDX-License-Identifier: GPL-2.0-only
#include "log/event_stream.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"

struct event_source {
	struct log_file *file;
	struct log_record record;
};

static int make_room(struct event_stream *stream)
{
	size_t count = stream->count + 1;
	struct event_source *sources = reallocarray(stream->sources, count, sizeof(*sources));

	if (!sources)
		return fail("out of memory");
	stream->sources = sources;
	free(stream->heap);
	stream->heap = calloc(count, sizeof(struct event_source *));
	return stream->heap ? 0 : fail("out of memory");
}

int event_stream_add(struct event_stream *stream, int fd, const char *name, bool needs_magic)
{
	struct log_file *file;

	if (make_room(stream)) {
		close(fd);
		return -1;
	}
	file = log_file_open(fd, name, needs_magic);
	if (!file)
		return -1;
	stream->sources[stream->count++].file = file;
	return 0;
}

int event_stream_add_recording(struct event_stream *stream, const struct recording *recording)
{
	for (unsigned int i = 0; i < recording->logs.count; i++) {
		struct file_name name = layout_name(FILE_LOG, recording->logs.numbers[i]);
		int fd = folder_read(&recording->folder, name.text);
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", recording->folder.path, name.text);
		if (fd < 0 || event_stream_add(stream, fd, path, true))
			return -1;
	}
	return 0;
}

/* An untimed record has the time of the record before it, and wins a tie to stay behind that. */
static bool comes_before(const struct event_source *a, const struct event_source *b)
{
	if (a->record.time != b->record.time)
		return a->record.time < b->record.time;
	return a->record.timed != b->record.timed ? b->record.timed : a < b;
}

static void sift_down(struct event_stream *stream, size_t at)
{
	struct event_source **heap = stream->heap;
	struct event_source *sinking = heap[at];

	for (size_t child; (child = 2 * at + 1) < stream->live; at = child) {
		if (child + 1 < stream->live && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], sinking))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

static bool advance(struct event_source *source)
{
	return log_file_next(source->file, &source->record);
}

static void start(struct event_stream *stream)
{
	for (size_t i = 0; i < stream->count; i++)
		if (advance(&stream->sources[i]))
			stream->heap[stream->live++] = &stream->sources[i];
	for (size_t at = stream->live / 2; at--;)
		sift_down(stream, at);
	stream->started = true;
}

const struct log_record *event_stream_next(struct event_stream *stream)
{
	if (!stream->started) {
		start(stream);
	} else if (stream->live) {
		if (!advance(stream->heap[0]))
			stream->heap[0] = stream->heap[--stream->live];
		sift_down(stream, 0);
	}
	return stream->live ? &stream->heap[0]->record : NULL;
}

enum reader_status event_stream_close(struct event_stream *stream)
{
	enum reader_status status = READ_WHOLE;

	for (size_t i = 0; i < stream->count; i++)
		status = worse(status, log_file_close(stream->sources[i].file));
	free(stream->sources);
	free(stream->heap);
	return status;
}
