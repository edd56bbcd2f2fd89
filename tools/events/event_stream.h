/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records of several per-CPU logs as one stream, in time order. Each file keeps its own order,
 * and nothing comes between a timed record and the untimed ones that follow it in its file. Of two
 * records with one time, that of the file added earlier comes first.
 */
#ifndef TOOLS_EVENTS_EVENT_STREAM_H
#define TOOLS_EVENTS_EVENT_STREAM_H

#include "common/progress.h"
#include "events/log_file.h"
#include "recording/folder.h"

struct event_source;

/* Zeroed, it has no files. They are added before the first record is read, or before a resumption. */
struct event_stream {
	struct event_source *sources;
	struct event_source **heap; /* those that have a record; the earliest is first */
	size_t count;
	size_t live;
	bool started;
	bool first_taken; /* the earliest record has been handed out */
	bool growing;
	unsigned int until_progress; /* records; 0 if none is shown */
};

/* The arguments are those of log_file_open(). -1 after a message. */
int event_stream_add(struct event_stream *stream, int fd, const char *name, bool needs_magic);

/* Adds a log of a recording. -1 after a message. */
int event_stream_add_file(struct event_stream *stream, const struct folder *folder,
			  const char *name);

/*
 * Reads on after the end. While the files are growing, a record is held back until the resumption
 * after the one that first saw it, because an earlier one may not have reached its own file yet.
 */
void event_stream_resume(struct event_stream *stream, bool growing);

/* Starts again with the first record. The files are a recording's. */
void event_stream_rewind(struct event_stream *stream);

/* Shows the progress through the files that it has now, until their end or its closing. */
void event_stream_show_progress(struct event_stream *stream, enum progress_output output);

/* NULL at the end. The record is valid until the next call. */
const struct log_record *event_stream_next(struct event_stream *stream);

/* Says what was wrong with the files, and frees them. */
enum reader_status event_stream_close(struct event_stream *stream);

#endif
