/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line of "ptvisor run". */
#ifndef TOOLS_CMD_RUN_OPTIONS_H
#define TOOLS_CMD_RUN_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "boot/loader.h"
#include "recorder/trace_flags.h"

struct run_options {
	const char *image;
	int image_fd; /* its bytes, unpacked; set once it is loaded */
	const char *initrd;
	const char *append;
	struct {
		const char *path, *args;
	} modules[MAX_MODULES];
	unsigned int module_count;
	unsigned int cpus;
	uint64_t memory;
	uint64_t timeout_ms; /* 0 for none */
	struct trace_flags trace;
	bool filter_escapes;
	bool gdb;
	unsigned int gdb_port; /* 0 for any */
	int gdb_socket; /* from gdb_port_open() */
	bool native;
	bool kvm; /* and so no recording */
	bool quiet;
	bool help; /* it has been printed, and the rest is unset */
};

/* -1 after a message. */
int run_options_parse(struct run_options *options, int argc, char **argv);

#define RUN_MAX_WORDS (22 + 4 * MAX_MODULES + TRACE_MAX_WORDS)

struct run_command {
	char *argv[RUN_MAX_WORDS + 1];
	unsigned int argc;
	char numbers[RUN_MAX_WORDS][24];
};

/* The reverse: "ptvisor run" and its arguments. The command borrows the options' strings. */
void run_options_spell(const struct run_options *options, struct run_command *command);

#endif
