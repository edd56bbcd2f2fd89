// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/command.h"

#include <inttypes.h>
#include <limits.h>

#include "cmd/flow/foreign.h"
#include "cmd/flow/report.h"
#include "common/message.h"
#include "common/options.h"
#include "common/quantity.h"
#include "common/reader_status.h"
#include "recording/layout.h"

#define EVERY_VCPU UINT_MAX

struct flow_options {
	enum flow_view view;
	bool view_given;
	unsigned int vcpu;
	unsigned int last;
	bool no_exits;
	bool help;
	const char *recording;
	struct foreign_options foreign;
};

static const char help[] =
	"Usage: ptvisor flow [VIEW] [--vcpu N] [--last N] [--no-exits] REC\n"
	"       ptvisor flow [VIEW] [--last N] --raw TRACE [--image FILE]... [OPTION]...\n"
	"Prints the control flow of a recording that was made with --flow, or of a raw PT trace.\n"
	"\n"
	"  --calls         the call tree, with repeats and recursion folded (the default)\n"
	"  --functions     a flat profile: each function's own instructions, and its calls\n"
	"  --insns         each instruction that ran, with its function and source line\n"
	"  --ips           one hexadecimal address for each instruction that ran\n"
	"  --packets       the Intel PT packets\n"
	"  --vcpu N        only this vCPU (default: all, or with --ips and --packets the first)\n"
	"  --last N        only the last N instructions, or packets\n"
	"  --no-exits      leave out what the event log adds: exits and vectors\n"
	"\n"
	"A trace from elsewhere:\n"
	"  --raw TRACE     a file of bare packets\n"
	"  --image FILE    its code: an ELF file, ELF@0xSHIFT if it ran elsewhere, or BYTES@0xADDRESS\n"
	"  --cpu F/M[/S]   family, model and stepping of its CPU, to work around errata\n"
	"  --range RANGE   an address filter that it was made with: SYMBOL or FIRST-LAST\n"
	"  --symbols FILE  an ELF file or a symbol map (default: the first ELF image)\n"
	"\n"
	"Exit status: 0, or 1 if the flow has gaps or is cut short, or 2 on an error.\n"
	"\n"
	"Examples:\n"
	"  ptvisor run --flow -o boot.rec kernel.elf\n"
	"  ptvisor flow --functions boot.rec\n"
	"  ptvisor flow --insns --last 100 boot.rec\n"
	"  ptvisor flow --raw trace.pt --image firmware.bin@0xf0000 --cpu 6/85\n";

static int set_view(struct flow_options *options, enum flow_view view)
{
	if (options->view_given && options->view != view)
		return fail("give one of --calls, --functions, --insns, --ips and --packets");
	options->view = view;
	options->view_given = true;
	return 0;
}

static int take_foreign_option(struct foreign_options *foreign, int option)
{
	switch (option) {
	case 'R':
		foreign->trace = optarg;
		return 0;
	case 'C':
		foreign->cpu = optarg;
		return 0;
	case 'S':
		foreign->symbols = optarg;
		return 0;
	case 'I':
		if (foreign->image_count == FOREIGN_MAX_IMAGES)
			return fail("--image can be given %d times", FOREIGN_MAX_IMAGES);
		foreign->images[foreign->image_count++] = optarg;
		return 0;
	case 'A':
		if (foreign->range_count == PTV_FLOW_RANGES)
			return fail("--range can be given %d times", PTV_FLOW_RANGES);
		foreign->ranges[foreign->range_count++] = optarg;
		return 0;
	default:
		return -1;
	}
}

static int take_option(struct flow_options *options, int option)
{
	switch (option) {
	case 'c':
		return set_view(options, VIEW_CALLS);
	case 'f':
		return set_view(options, VIEW_FUNCTIONS);
	case 'i':
		return set_view(options, VIEW_IPS);
	case 'n':
		return set_view(options, VIEW_INSNS);
	case 'p':
		return set_view(options, VIEW_PACKETS);
	case 'x':
		options->no_exits = true;
		return 0;
	case 'v':
		return parse_count("--vcpu", optarg, 0, MAX_FILE_NUMBER, &options->vcpu);
	case 'l':
		return parse_count("--last", optarg, 1, UINT_MAX, &options->last);
	case 'h':
		options->help = true;
		return 0;
	default:
		return take_foreign_option(&options->foreign, option);
	}
}

static int check_options(const struct flow_options *options, int operands)
{
	const struct foreign_options *foreign = &options->foreign;

	if (!foreign->trace) {
		if (foreign->image_count || foreign->range_count || foreign->cpu ||
		    foreign->symbols)
			return fail("--image, --cpu, --range and --symbols are for --raw");
		if (operands != 1)
			return fail(
				"flow takes one recording; 'ptvisor flow --help' has an example");
	} else if (operands || options->vcpu != EVERY_VCPU) {
		return fail("--raw takes neither a recording nor --vcpu");
	} else if (!foreign->image_count && options->view != VIEW_PACKETS) {
		return fail("a trace holds no code; give it with --image, or see the --packets");
	}
	return 0;
}

static int parse_options(struct flow_options *options, int argc, char **argv)
{
	static const struct option names[] = {
		{ "calls", no_argument, NULL, 'c' },
		{ "functions", no_argument, NULL, 'f' },
		{ "insns", no_argument, NULL, 'n' },
		{ "ips", no_argument, NULL, 'i' },
		{ "packets", no_argument, NULL, 'p' },
		{ "vcpu", required_argument, NULL, 'v' },
		{ "last", required_argument, NULL, 'l' },
		{ "no-exits", no_argument, NULL, 'x' },
		{ "raw", required_argument, NULL, 'R' },
		{ "image", required_argument, NULL, 'I' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "range", required_argument, NULL, 'A' },
		{ "symbols", required_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = option_next(argc, argv, "h", names)) != -1)
		if (take_option(options, option))
			return -1;
	options->recording = argv[optind];
	return options->help ? 0 : check_options(options, argc - optind);
}

/* The other views end with a line that names the vCPU. */
static bool is_bare(enum flow_view view)
{
	return view == VIEW_IPS || view == VIEW_PACKETS;
}

static bool shows_exits(const struct flow_options *options)
{
	return !options->no_exits && (options->view == VIEW_CALLS || options->view == VIEW_INSNS);
}

static enum reader_status print_source(const struct flow_options *options,
				       const struct flow_source *source,
				       const struct places *places)
{
	const struct flow_report report = { options->view, options->last, places, stdout };
	int64_t gaps = flow_report_print(&report, source);

	if (gaps < 0)
		return READ_FAILED;
	return gaps ? READ_WITH_HOLES : READ_WHOLE;
}

static enum reader_status print_vcpu(const struct flow_options *options,
				     const struct recording *recording, unsigned int vcpu,
				     const struct places *places)
{
	enum reader_status status = READ_FAILED;
	struct flow_source source;

	if (!flow_source_open(&source, recording, vcpu)) {
		if (shows_exits(options))
			source.log = recording;
		status = print_source(options, &source, places);
	}
	flow_source_close(&source);
	return status;
}

/* Narrows a list of vCPUs to those that are asked for. */
static int choose_vcpus(struct file_numbers *vcpus, const struct flow_options *options)
{
	if (options->vcpu == EVERY_VCPU) {
		if (is_bare(options->view) && vcpus->count > 1) {
			message("showing vCPU %u; --vcpu chooses another", vcpus->numbers[0]);
			vcpus->count = 1;
		}
		return 0;
	}
	for (unsigned int i = 0; i < vcpus->count; i++) {
		if (vcpus->numbers[i] == options->vcpu) {
			*vcpus = (struct file_numbers){ &vcpus->numbers[i], 1 };
			return 0;
		}
	}
	return fail("%s holds no flow of vCPU %u", options->recording, options->vcpu);
}

static enum reader_status print_vcpus(const struct flow_options *options,
				      const struct recording *recording)
{
	enum reader_status status = recording->cut_short ? READ_WITH_HOLES : READ_WHOLE;
	struct file_numbers vcpus = recording->traces;
	struct places places;

	if (!vcpus.count) {
		message("%s holds no flow; %s", options->recording,
			recording_flow_advice(recording));
		return READ_FAILED;
	}
	if (choose_vcpus(&vcpus, options))
		return READ_FAILED;
	if (recording->lost_records && shows_exits(options))
		message("exits are missing here: the event log lost %" PRIu64 " records",
			recording->lost_records);
	places_open(&places, &recording->folder);
	for (unsigned int i = 0; i < vcpus.count; i++) {
		if (i)
			putchar('\n');
		status = worse(status, print_vcpu(options, recording, vcpus.numbers[i], &places));
	}
	places_close(&places);
	return status;
}

static enum reader_status print_recording(const struct flow_options *options)
{
	struct recording recording;
	enum reader_status status;

	if (recording_open(&recording, options->recording))
		return READ_FAILED;
	status = print_vcpus(options, &recording);
	recording_close(&recording);
	return status;
}

static enum reader_status print_foreign(const struct flow_options *options)
{
	enum reader_status status = READ_FAILED;
	struct foreign_trace foreign;

	if (!foreign_open(&foreign, &options->foreign))
		status = print_source(options, &foreign.source, &foreign.places);
	foreign_close(&foreign);
	return status;
}

int cmd_flow(int argc, char **argv)
{
	struct flow_options options = { .view = VIEW_CALLS, .vcpu = EVERY_VCPU };

	if (parse_options(&options, argc, argv))
		return READ_FAILED;
	if (options.help)
		return print_help(help);
	return reader_finish(options.foreign.trace ? print_foreign(&options) :
						     print_recording(&options));
}
