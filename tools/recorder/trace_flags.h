/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that say what to record, for every command that makes a recording. */
#ifndef TOOLS_RECORDER_TRACE_FLAGS_H
#define TOOLS_RECORDER_TRACE_FLAGS_H

#include <getopt.h>

#include "recorder/recorder.h"

/* Values for getopt_long(). A command keeps its own below TRACE_FLAG_FIRST, and off 'o'. */
enum trace_flag {
	TRACE_FLAG_OUTPUT = 'o',
	TRACE_FLAG_FIRST = 0x1000,
	TRACE_FLAG_SYMBOLS = TRACE_FLAG_FIRST,
	TRACE_FLAG_SYMBOLS_OFFSET,
	TRACE_FLAG_LOG_BUFFER,
	TRACE_FLAG_LOG_DROP,
	TRACE_FLAG_INTERCEPT,
	TRACE_FLAG_NO_FAULTS,
	TRACE_FLAG_NO_FLOW,

	/* These turn flow on. */
	TRACE_FLAG_FLOW,
	TRACE_FLAG_FLOW_BUFFER,
	TRACE_FLAG_FLOW_KEEP_END,
	TRACE_FLAG_FLOW_ONLY,
	TRACE_FLAG_FLOW_CR3,
	TRACE_FLAG_FLOW_RANGE,
	TRACE_FLAG_FLOW_STOP,
	TRACE_FLAG_FLOW_START,
	TRACE_FLAG_FLOW_UNIT,
	TRACE_FLAG_FLOW_CODE,
	TRACE_FLAG_FLOW_PACKETS,
};

#define TRACE_SHORT_OPTIONS "o:"

/* Rows for a command's table of long options. */
/* clang-format off */
#define TRACE_LONG_OPTIONS \
	{ "output", required_argument, NULL, TRACE_FLAG_OUTPUT }, \
	{ "symbols", required_argument, NULL, TRACE_FLAG_SYMBOLS }, \
	{ "symbols-offset", required_argument, NULL, TRACE_FLAG_SYMBOLS_OFFSET }, \
	{ "log-buffer", required_argument, NULL, TRACE_FLAG_LOG_BUFFER }, \
	{ "log-drop", no_argument, NULL, TRACE_FLAG_LOG_DROP }, \
	{ "intercept", required_argument, NULL, TRACE_FLAG_INTERCEPT }, \
	{ "no-faults", no_argument, NULL, TRACE_FLAG_NO_FAULTS }, \
	{ "no-flow", no_argument, NULL, TRACE_FLAG_NO_FLOW }, \
	{ "flow", no_argument, NULL, TRACE_FLAG_FLOW }, \
	{ "flow-buffer", required_argument, NULL, TRACE_FLAG_FLOW_BUFFER }, \
	{ "flow-keep-end", no_argument, NULL, TRACE_FLAG_FLOW_KEEP_END }, \
	{ "flow-only", required_argument, NULL, TRACE_FLAG_FLOW_ONLY }, \
	{ "flow-cr3", required_argument, NULL, TRACE_FLAG_FLOW_CR3 }, \
	{ "flow-range", required_argument, NULL, TRACE_FLAG_FLOW_RANGE }, \
	{ "flow-stop", required_argument, NULL, TRACE_FLAG_FLOW_STOP }, \
	{ "flow-start", required_argument, NULL, TRACE_FLAG_FLOW_START }, \
	{ "flow-unit", required_argument, NULL, TRACE_FLAG_FLOW_UNIT }, \
	{ "flow-code", required_argument, NULL, TRACE_FLAG_FLOW_CODE }, \
	{ "flow-packets", required_argument, NULL, TRACE_FLAG_FLOW_PACKETS }
/* clang-format on */

#define TRACE_DEFAULT_FOLDER "ptvisor.rec"

/* Two sections of a command's help, with no blank line at either end. */
extern const char trace_flags_help[];

#define TRACE_MAX_FLAGS 32
#define TRACE_MAX_WORDS (2 * (TRACE_MAX_FLAGS + 2))

/* It borrows the strings of the command line. */
struct trace_flags {
	struct recorder_options recorder; /* the command sets guest, and may set symbols */
	bool any_given;

	/* All but the folder and the symbols, as they were given. */
	struct {
		enum trace_flag flag;
		const char *value;
		char addresses[40]; /* of a place or a range, once it is resolved */
	} given[TRACE_MAX_FLAGS];
	unsigned int count;
};

/* The defaults. */
void trace_flags_init(struct trace_flags *flags);

/* Takes what getopt_long() gave for one of the options above. -1 after a message. */
int trace_flags_take(struct trace_flags *flags, enum trace_flag flag, const char *value);

/*
 * Comes after the last option: checks the flags against each other and recorder.symbols, and
 * turns names into addresses. Only then is the recorder's part complete. -1 after a message.
 */
int trace_flags_resolve(struct trace_flags *flags);

/* The reverse, for a command that runs itself again. Returns the number of words. */
unsigned int trace_flags_spell(const struct trace_flags *flags, char *words[TRACE_MAX_WORDS]);

#endif
