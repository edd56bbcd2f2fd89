// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/command.h"

#include <string.h>

#include "cmd/doctor/diagnosis.h"
#include "common/message.h"
#include "common/reader_status.h"

#define STATUS_OBSTACLES 1

static const char usage[] =
	"Usage: ptvisor doctor\n"
	"Says what keeps guests from running on this machine, and what to do about it.\n"
	"It changes nothing, and needs no privileges.\n"
	"\n"
	"Exit status: 0 guests run here; 1 they run in the lab; 2 a wrong call.\n"
	"\n"
	"Example:\n"
	"  ptvisor doctor && ptvisor run --native kernel.elf\n";

int cmd_doctor(int argc, char **argv)
{
	struct facts facts;

	if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
		return print_help(usage);
	if (argc > 1) {
		message("doctor takes no argument, and '%s' is one", argv[1]);
		return STATUS_ERROR;
	}
	if (facts_gather(&facts))
		return STATUS_ERROR;
	return diagnose(&facts, stdout) ? STATUS_OK : STATUS_OBSTACLES;
}
