// SPDX-License-Identifier: GPL-2.0-only
/* The command line of "ptvisor lab". */
#include "cmd/lab/command.h"

#include "common/message.h"
#include "common/options.h"
#include "common/quantity.h"
#include "common/reader_status.h"
#include "lab/bochs.h"
#include "lab/lab.h"

static const char help[] =
	"Usage: ptvisor lab [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"Runs COMMAND as root on an emulated Intel machine, with ptvisor's module loaded and\n"
	"its tools and busybox on PATH. The command, its libraries and the current folder go\n"
	"in; files written under the current folder come back.\n"
	"\n"
	"  --with PATH       take this file or folder in too, and bring its changes back\n"
	"  --output PATH     bring this file or folder back too\n"
	"  --empty-cwd       leave the current folder's contents out\n"
	"  --cpus N          CPUs (default 1)\n"
	"  --mem SIZE        memory, from 128M to 2G (default 1G)\n"
	"  --kernel SERIES   Debian's 6.1 (the default) or 6.12\n"
	"  --kvm             load kvm_intel instead of ptvisor\n"
	"  --pt-msrs         give the CPU Intel PT's MSRs, which only store values\n"
	"  --timeout T       wall time from the start of the boot (default 10m)\n"
	"\n"
	"Exit status: the command's; 2 if the lab or its kernel fails; 4 after the timeout.\n"
	"\n"
	"Example:\n"
	"  ptvisor lab --empty-cwd -- sh -c 'grep -m1 vmx /proc/cpuinfo; dmesg >dmesg.txt'\n";

enum option_id {
	OPTION_HELP = 'h',
	OPTION_CPUS = 0x100,
	OPTION_EMPTY_CWD,
	OPTION_KERNEL,
	OPTION_KVM,
	OPTION_PT_MSRS,
	OPTION_MEM,
	OPTION_OUTPUT,
	OPTION_TIMEOUT,
	OPTION_WITH,
};

static const struct option known_options[] = {
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "empty-cwd", no_argument, NULL, OPTION_EMPTY_CWD },
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "kernel", required_argument, NULL, OPTION_KERNEL },
	{ "kvm", no_argument, NULL, OPTION_KVM },
	{ "pt-msrs", no_argument, NULL, OPTION_PT_MSRS },
	{ "mem", required_argument, NULL, OPTION_MEM },
	{ "output", required_argument, NULL, OPTION_OUTPUT },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "with", required_argument, NULL, OPTION_WITH },
	{},
};

/* The two lists have room for every argument. */
static int parse_and_run(int argc, char **argv, const char **with, const char **outputs)
{
	struct lab_options options = { .with = with, .outputs = outputs };
	int id, error = 0;

	while (!error && (id = option_next(argc, argv, "+h", known_options)) != -1) {
		switch (id) {
		case OPTION_CPUS:
			error = parse_count("--cpus", optarg, 1, BOCHS_CPUS_MAX, &options.cpus);
			break;
		case OPTION_EMPTY_CWD:
			options.bare_cwd = true;
			*outputs++ = ".";
			break;
		case OPTION_HELP:
			return print_help(help);
		case OPTION_KERNEL:
			options.kernel = optarg;
			break;
		case OPTION_PT_MSRS:
			options.pt_msrs = true;
			break;
		case OPTION_KVM:
			options.kvm = true;
			break;
		case OPTION_MEM:
			error = parse_size("--mem", optarg, LAB_MEMORY_MIN, LAB_MEMORY_MAX,
					   &options.memory);
			break;
		case OPTION_OUTPUT:
			*outputs++ = optarg;
			break;
		case OPTION_TIMEOUT:
			error = parse_duration("--timeout", optarg, &options.deadline_ms);
			break;
		case OPTION_WITH:
			*with++ = optarg;
			break;
		default:
			error = -1;
		}
	}
	if (!error && optind == argc)
		error = fail("the lab needs a command: ptvisor lab [OPTION]... -- COMMAND");
	return error ? STATUS_ERROR : lab_run(&options, argv + optind);
}

int cmd_lab(int argc, char **argv)
{
	const char *with[argc], *outputs[argc];

	for (int i = 0; i < argc; i++)
		with[i] = outputs[i] = NULL;
	return parse_and_run(argc, argv, with, outputs);
}
