// SPDX-License-Identifier: GPL-2.0-only
/* Picks the command. */
#include <stdio.h>
#include <string.h>

#include "common/message.h"
#include "export/command.h"
#include "doctor/command.h"
#include "flow/command.h"
#include "gdb/command.h"
#include "import/command.h"
#include "lab/lab.h"
#include "log/command.h"
#include "record/command.h"
#include "runner/run.h"
#include "selftest/command.h"
#include "stat/command.h"
#include "why/command.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
	const char *summary;
};

static const struct command commands[] = {
	{ "run", cmd_run, "run a kernel and record what it does" },
	{ "record", cmd_record, "run QEMU or another KVM client, and record its guests" },
	{ "why", cmd_why, "say why a recorded guest crashed or hung" },
	{ "log", cmd_log, "print a recording's events in time order" },
	{ "stat", cmd_stat, "show where a recording's exits come from and what they cost" },
	{ "diff", cmd_diff, "compare the exits of two recordings" },
	{ "export", cmd_export, "print a timeline for Perfetto, or stacks for a flame graph" },
	{ "import", cmd_import, "make a recording from trace-cmd's trace of KVM" },
	{ "flow", cmd_flow, "print a recording's control flow" },
	{ "selftest", cmd_selftest, "compare the CPU's Intel PT with the software unit" },
	{ "doctor", cmd_doctor, "say what keeps guests from running on this machine" },
	{ "gdb", cmd_gdb, "let gdb examine a recording and step backwards through it" },
	{ "lab", cmd_lab, "run a command on an emulated machine that has VMX" },
	{ NULL, NULL, NULL },
};

static void usage(FILE *out)
{
	fputs("Usage: ptvisor COMMAND [OPTION]... [ARGUMENT]...\n\n", out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-8s %s\n", command->name, command->summary);
	fputs("\n'ptvisor COMMAND --help' describes one.\n", out);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		usage(stderr);
		return STATUS_ERROR;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		usage(stdout);
		return STATUS_OK;
	}
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[1], command->name))
			return command->run(argc - 1, argv + 1);

	message("'%s' is not a command; 'ptvisor --help' lists them", argv[1]);
	return STATUS_ERROR;
}
