// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/run/options.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "boot/acpi.h"
#include "boot/memory.h"
#include "common/message.h"
#include "common/options.h"
#include "common/quantity.h"
#include "common/reader_status.h"

#define DEFAULT_MEMORY (256 * MIB)

enum option_id {
	OPTION_HELP = 'h',
	OPTION_QUIET = 'q',
	OPTION_CPUS = 0x100,
	OPTION_MEM,
	OPTION_TIMEOUT,
	OPTION_INITRD,
	OPTION_APPEND,
	OPTION_MODULE,
	OPTION_MODULE_ARGS,
	OPTION_ESCAPES,
	OPTION_GDB,
	OPTION_NATIVE,
	OPTION_KVM,
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "quiet", no_argument, NULL, OPTION_QUIET },
	TRACE_LONG_OPTIONS,
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "mem", required_argument, NULL, OPTION_MEM },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "initrd", required_argument, NULL, OPTION_INITRD },
	{ "append", required_argument, NULL, OPTION_APPEND },
	{ "module", required_argument, NULL, OPTION_MODULE },
	{ "module-args", required_argument, NULL, OPTION_MODULE_ARGS },
	{ "escapes", required_argument, NULL, OPTION_ESCAPES },
	{ "gdb", required_argument, NULL, OPTION_GDB },
	{ "native", no_argument, NULL, OPTION_NATIVE },
	{ "kvm", no_argument, NULL, OPTION_KVM },
	{},
};

static const char usage[] =
	"Usage: ptvisor run [OPTION]... IMAGE\n"
	"Runs a kernel (Multiboot 1 or 2, PVH, bzImage, vmlinux), and records what it does.\n"
	"An ISO, a disk or a boot sector runs in QEMU, on ptvisor.\n"
	"The guest's serial port is standard input and output. An ELF image gives the symbols.\n"
	"\n"
	"The guest:\n"
	"      --cpus N            1 to 64 (default 1)\n"
	"      --mem SIZE          2M to 64G (default 256M)\n"
	"      --timeout TIME      stop it after this much of its own time, such as 5s\n"
	"      --initrd FILE       for Linux; other kernels get it as their first module\n"
	"      --append TEXT       its command line (default for Linux: console=ttyS0)\n"
	"      --module FILE       for a Multiboot or PVH kernel; up to 32\n"
	"      --module-args TEXT  the command line of the module before it\n"
	"      --escapes MODE      keep or filter its escape sequences (default: filter for a terminal)\n"
	"      --gdb PORT          wait for gdb on this port of 127.0.0.1; 0 takes a free one\n"
	"\n";

static const char usage_end[] =
	"\n"
	"Where it runs:\n"
	"      --native            fail, instead of using the lab, if the module is not loaded\n"
	"      --kvm               on kvm_intel, with no recording: in the lab, unless --native\n"
	"  -q, --quiet             say only how it ended: not where it runs or is recorded, nor why\n"
	"\n"
	"Exit status: 0 the guest powered off, or wrote 0 to port 0xf4; 1 it wrote another value;\n"
	"2 a wrong call, or ptvisor failed; 3 the guest crashed; 4 it timed out, or was interrupted.\n"
	"\n"
	"Examples:\n"
	"  ptvisor run --flow --timeout 5s kernel.elf; ptvisor flow ptvisor.rec\n"
	"  ptvisor run --initrd initrd.cpio --append 'console=ttyS0 nokaslr' bzImage\n"
	"  ptvisor run --gdb 1234 kernel.elf\n";

static int parse_memory(const char *text, uint64_t *bytes)
{
	if (parse_size("--mem", text, MEMORY_MIN_BYTES, MEMORY_MAX_BYTES, bytes))
		return -1;
	return *bytes % PAGE_BYTES ? fail("--mem takes a multiple of 4K, not '%s'", text) : 0;
}

static int parse_escapes(const char *text, bool *filter)
{
	*filter = !strcmp(text, "filter");
	if (!*filter && strcmp(text, "keep") != 0)
		return fail("--escapes takes keep or filter, not '%s'", text);
	return 0;
}

static int apply_option(struct run_options *options, int id, const char *value)
{
	switch (id) {
	case OPTION_CPUS:
		return parse_count("--cpus", value, 1, MAX_CPUS, &options->cpus);
	case OPTION_MEM:
		return parse_memory(value, &options->memory);
	case OPTION_TIMEOUT:
		return parse_duration("--timeout", value, &options->timeout_ms);
	case OPTION_ESCAPES:
		return parse_escapes(value, &options->filter_escapes);
	case OPTION_GDB:
		options->gdb = true;
		return parse_count("--gdb", value, 0, UINT16_MAX, &options->gdb_port);
	case OPTION_INITRD:
		options->initrd = value;
		break;
	case OPTION_APPEND:
		options->append = value;
		break;
	case OPTION_MODULE:
		if (options->module_count == MAX_MODULES)
			return fail("a kernel gets at most %d modules", MAX_MODULES);
		options->modules[options->module_count++].path = value;
		break;
	case OPTION_MODULE_ARGS:
		if (!options->module_count)
			return fail("--module-args comes after its --module");
		options->modules[options->module_count - 1].args = value;
		break;
	case OPTION_NATIVE:
		options->native = true;
		break;
	case OPTION_KVM:
		options->kvm = true;
		break;
	case OPTION_QUIET:
		options->quiet = true;
		break;
	default:
		return trace_flags_take(&options->trace, id, value);
	}
	return 0;
}

int run_options_parse(struct run_options *options, int argc, char **argv)
{
	int id;

	*options = (struct run_options){
		.cpus = 1,
		.memory = DEFAULT_MEMORY,
		.filter_escapes = isatty(STDOUT_FILENO),
	};
	trace_flags_init(&options->trace);
	optind = 0;
	while ((id = option_next(argc, argv, "hq" TRACE_SHORT_OPTIONS, long_options)) != -1) {
		if (id == OPTION_HELP) {
			options->help = true;
			printf("%s%s", usage, trace_flags_help);
			return print_help(usage_end) ? -1 : 0;
		}
		if (id == OPTION_REFUSED || apply_option(options, id, optarg))
			return -1;
	}
	if (optind == argc)
		return fail("run needs an image; 'ptvisor run --help' has an example");
	if (optind + 1 < argc)
		return fail(
			"run takes one image, and '%s' is a second; the guest's command line goes after --append",
			argv[optind + 1]);
	if (options->kvm && options->trace.any_given)
		return fail(
			"--kvm makes no recording, so it takes none of the recording's options");
	options->image = argv[optind];
	options->trace.recorder.guest = options->image;
	return 0;
}

static void spell_flag(struct run_command *command, const char *word, bool wanted)
{
	if (wanted)
		command->argv[command->argc++] = (char *)word;
}

static void spell_text(struct run_command *command, const char *option, const char *value)
{
	spell_flag(command, option, value);
	spell_flag(command, value, value);
}

static void spell_number(struct run_command *command, const char *option, uint64_t value,
			 const char *unit)
{
	char *text = command->numbers[command->argc];

	snprintf(text, sizeof(*command->numbers), "%" PRIu64 "%s", value, unit);
	spell_text(command, option, value ? text : NULL);
}

void run_options_spell(const struct run_options *options, struct run_command *command)
{
	*command = (struct run_command){ .argv = { "ptvisor", "run" }, .argc = 2 };
	spell_number(command, "--cpus", options->cpus, "");
	spell_number(command, "--mem", options->memory, "");
	spell_number(command, "--timeout", options->timeout_ms, "ms");
	spell_number(command, "--gdb", options->gdb_port, "");
	spell_text(command, "--initrd", options->initrd);
	spell_text(command, "--append", options->append);
	for (unsigned int i = 0; i < options->module_count; i++) {
		spell_text(command, "--module", options->modules[i].path);
		spell_text(command, "--module-args", options->modules[i].args);
	}
	spell_flag(command, options->filter_escapes ? "--escapes=filter" : "--escapes=keep", true);
	spell_flag(command, "--native", options->native);
	spell_flag(command, "--quiet", options->quiet);
	spell_flag(command, "--kvm", options->kvm);
	if (!options->kvm)
		command->argc += trace_flags_spell(&options->trace, &command->argv[command->argc]);
	spell_text(command, "--", options->image);
}
