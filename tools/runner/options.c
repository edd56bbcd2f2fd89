// SPDX-License-Identifier: GPL-2.0-only
#include "runner/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <ptvisor/control.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"
#include "common/quantity.h"
#include "runner/acpi.h"
#include "runner/memory.h"

#define DEFAULT_MEMORY (256 * MIB)
#define DEFAULT_FOLDER "ptvisor.rec"

enum option_id {
	OPTION_HELP = 'h',
	OPTION_QUIET = 'q',
	OPTION_OUTPUT = 'o',

	/* These too are about the recording. */
	OPTION_FLOW = 0x100,
	OPTION_FLOW_BUFFER,
	OPTION_LOG_BUFFER,
	OPTION_INTERCEPT,
	OPTION_NO_FAULTS,
	OPTION_SYMBOLS,

	OPTION_CPUS,
	OPTION_MEM,
	OPTION_TIMEOUT,
	OPTION_INITRD,
	OPTION_APPEND,
	OPTION_ESCAPES,
	OPTION_NATIVE,
	OPTION_KVM,
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "quiet", no_argument, NULL, OPTION_QUIET },
	{ "output", required_argument, NULL, OPTION_OUTPUT },
	{ "flow", no_argument, NULL, OPTION_FLOW },
	{ "flow-buffer", required_argument, NULL, OPTION_FLOW_BUFFER },
	{ "log-buffer", required_argument, NULL, OPTION_LOG_BUFFER },
	{ "intercept", required_argument, NULL, OPTION_INTERCEPT },
	{ "no-faults", no_argument, NULL, OPTION_NO_FAULTS },
	{ "symbols", required_argument, NULL, OPTION_SYMBOLS },
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "mem", required_argument, NULL, OPTION_MEM },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "initrd", required_argument, NULL, OPTION_INITRD },
	{ "append", required_argument, NULL, OPTION_APPEND },
	{ "escapes", required_argument, NULL, OPTION_ESCAPES },
	{ "native", no_argument, NULL, OPTION_NATIVE },
	{ "kvm", no_argument, NULL, OPTION_KVM },
	{},
};

static const char usage[] =
	"Usage: ptvisor run [OPTION]... IMAGE\n"
	"Runs a Multiboot 1 kernel or a Linux bzImage, and records what it does.\n"
	"The guest's serial port is standard input and output.\n"
	"\n"
	"The guest:\n"
	"      --cpus N            1 to 64 (default 1)\n"
	"      --mem SIZE          2M to 64G (default 256M)\n"
	"      --timeout TIME      stop it after this much of its own time, such as 5s\n"
	"      --initrd FILE       for a bzImage\n"
	"      --append TEXT       its command line (default for a bzImage: console=ttyS0)\n"
	"      --escapes MODE      keep or filter its escape sequences (default: filter for a terminal)\n"
	"\n"
	"The recording:\n"
	"  -o, --output REC        its folder (default " DEFAULT_FOLDER ")\n"
	"      --flow              trace control flow too\n"
	"      --flow-buffer SIZE  per vCPU: a power of two, 4K to 128M (default 2M)\n"
	"      --log-buffer SIZE   per host CPU: 2K to 1G (default 4M)\n"
	"      --no-faults         do not intercept the guest's exceptions\n"
	"      --intercept LIST    also log control or debug registers: cr, dr, cr,dr or all\n"
	"      --symbols ELF       where the names are (default: IMAGE, if it is ELF)\n"
	"\n"
	"Where it runs:\n"
	"      --native            fail, instead of using the lab, if the module is not loaded\n"
	"      --kvm               on kvm_intel, with no recording: in the lab, unless --native\n"
	"  -q, --quiet             do not say where it runs, nor where the recording is\n"
	"\n"
	"Exit status: 0 the guest powered off, or wrote 0 to port 0xf4; 1 it wrote another value;\n"
	"2 a wrong call, or ptvisor failed; 3 the guest crashed; 4 it timed out, or was interrupted.\n"
	"\n"
	"Example:\n"
	"  ptvisor run --flow --timeout 5s kernel.elf && ptvisor flow ptvisor.rec\n";

static uint32_t intercept_named(const char *name, size_t length)
{
	if (length == 2 && !strncmp(name, "cr", length))
		return PTV_INTERCEPT_CR;
	if (length == 2 && !strncmp(name, "dr", length))
		return PTV_INTERCEPT_DR;
	if (length == 3 && !strncmp(name, "all", length))
		return PTV_INTERCEPT_CR | PTV_INTERCEPT_DR;
	return 0;
}

static int parse_intercepts(const char *list, uint32_t *intercepts)
{
	const char *name = list;

	do {
		size_t length = strcspn(name, ",");
		uint32_t intercept = intercept_named(name, length);

		if (!intercept)
			return fail("--intercept takes cr, dr, cr,dr or all, not '%s'", list);
		*intercepts |= intercept;
		name += length;
	} while (*name++);
	return 0;
}

static int parse_flow_buffer(const char *text, uint64_t *bytes)
{
	if (parse_size("--flow-buffer", text, PTV_FLOW_MIN_BYTES, PTV_FLOW_MAX_BYTES, bytes))
		return -1;
	return powerof2(*bytes) ? 0 : fail("--flow-buffer takes a power of two, not '%s'", text);
}

static int parse_log_buffer(const char *text, uint32_t *bytes)
{
	uint64_t size;

	if (parse_size("--log-buffer", text, (uint64_t)PTV_SUBBUF_MIN_COUNT * PTV_SUBBUF_MIN_BYTES,
		       PTV_LOG_MAX_BYTES, &size))
		return -1;
	*bytes = size;
	return 0;
}

static int parse_memory(const char *text, uint64_t *bytes)
{
	if (parse_size("--mem", text, MEMORY_MIN_BYTES, MEMORY_MAX_BYTES, bytes))
		return -1;
	return *bytes % GUEST_PAGE_BYTES ? fail("--mem takes a multiple of 4K, not '%s'", text) : 0;
}

static int parse_escapes(const char *text, bool *filter)
{
	*filter = !strcmp(text, "filter");
	if (!*filter && strcmp(text, "keep") != 0)
		return fail("--escapes takes keep or filter, not '%s'", text);
	return 0;
}

static bool is_recording_option(int id)
{
	return id == OPTION_OUTPUT || (id >= OPTION_FLOW && id <= OPTION_SYMBOLS);
}

static int apply_recording_option(struct recorder_options *recording, int id, const char *value)
{
	switch (id) {
	case OPTION_OUTPUT:
		recording->folder = value;
		break;
	case OPTION_FLOW:
		recording->flow = true;
		break;
	case OPTION_FLOW_BUFFER:
		return parse_flow_buffer(value, &recording->flow_bytes);
	case OPTION_LOG_BUFFER:
		return parse_log_buffer(value, &recording->log_bytes);
	case OPTION_INTERCEPT:
		return parse_intercepts(value, &recording->intercepts);
	case OPTION_NO_FAULTS:
		recording->intercepts &= ~PTV_INTERCEPT_FAULTS;
		break;
	case OPTION_SYMBOLS:
		recording->symbols = value;
		break;
	}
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
	case OPTION_INITRD:
		options->initrd = value;
		break;
	case OPTION_APPEND:
		options->append = value;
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
		return apply_recording_option(&options->recording, id, value);
	}
	return 0;
}

static int refuse_option(int id, const char *word)
{
	if (id == ':')
		return fail("%s needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return fail("run has no option -%c; 'ptvisor run --help' lists them", optopt);
	return fail("run has no option %s; 'ptvisor run --help' lists them", word);
}

int run_options_parse(struct run_options *options, int argc, char **argv)
{
	bool wants_recording = false;
	int id;

	*options = (struct run_options){
		.cpus = 1,
		.memory = DEFAULT_MEMORY,
		.recording = { .folder = DEFAULT_FOLDER, .intercepts = PTV_INTERCEPT_FAULTS },
		.filter_escapes = isatty(STDOUT_FILENO),
	};
	optind = 0;
	while ((id = getopt_long(argc, argv, ":ho:q", long_options, NULL)) != -1) {
		if (id == OPTION_HELP) {
			options->help = true;
			fputs(usage, stdout);
			return 0;
		}
		if (id == '?' || id == ':')
			return refuse_option(id, argv[optind - 1]);
		if (apply_option(options, id, optarg))
			return -1;
		wants_recording |= is_recording_option(id);
	}
	if (optind == argc)
		return fail("run needs an image; 'ptvisor run --help' has an example");
	if (optind + 1 < argc)
		return fail(
			"run takes one image, and '%s' is a second; the guest's command line goes after --append",
			argv[optind + 1]);
	if (options->kvm && wants_recording)
		return fail(
			"--kvm makes no recording, so it takes none of the recording's options");
	if (options->recording.flow_bytes && !options->recording.flow)
		return fail("--flow-buffer needs --flow");
	options->image = argv[optind];
	options->recording.guest = options->image;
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

static void spell_recording(const struct recorder_options *recording, struct run_command *command)
{
	spell_text(command, "-o", recording->folder);
	spell_text(command, "--symbols", recording->symbols);
	spell_flag(command, "--flow", recording->flow);
	spell_number(command, "--flow-buffer", recording->flow_bytes, "");
	spell_number(command, "--log-buffer", recording->log_bytes, "");
	spell_flag(command, "--no-faults", !(recording->intercepts & PTV_INTERCEPT_FAULTS));
	spell_flag(command, "--intercept=cr", recording->intercepts & PTV_INTERCEPT_CR);
	spell_flag(command, "--intercept=dr", recording->intercepts & PTV_INTERCEPT_DR);
}

void run_options_spell(const struct run_options *options, struct run_command *command)
{
	*command = (struct run_command){ .argv = { "ptvisor", "run" }, .argc = 2 };
	spell_number(command, "--cpus", options->cpus, "");
	spell_number(command, "--mem", options->memory, "");
	spell_number(command, "--timeout", options->timeout_ms, "ms");
	spell_text(command, "--initrd", options->initrd);
	spell_text(command, "--append", options->append);
	spell_flag(command, options->filter_escapes ? "--escapes=filter" : "--escapes=keep", true);
	spell_flag(command, "--native", options->native);
	spell_flag(command, "--quiet", options->quiet);
	spell_flag(command, "--kvm", options->kvm);
	if (!options->kvm)
		spell_recording(&options->recording, command);
	spell_text(command, "--", options->image);
}
