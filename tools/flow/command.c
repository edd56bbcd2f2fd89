// SPDX-License-Identifier: GPL-2.0-only
#include "flow/command.h"

#include <getopt.h>
#include <limits.h>

#include "common/message.h"
#include "common/quantity.h"
#include "common/reader_status.h"
#include "flow/report.h"
#include "recording/layout.h"

#define EVERY_VCPU UINT_MAX

struct flow_options {
	enum flow_view view;
	bool view_given;
	unsigned int vcpu;
	unsigned int last;
	bool help;
	const char *recording;
};

static const char help[] =
	"Usage: ptvisor flow [--calls | --ips] [--vcpu N] [--last N] REC\n"
	"Prints the control flow of a recording that was made with --flow.\n"
	"\n"
	"  --calls    the call tree, with repeats and recursion folded (the default)\n"
	"  --ips      one hexadecimal address for each instruction that ran\n"
	"  --vcpu N   only this vCPU (default: all, or with --ips the first)\n"
	"  --last N   only the last N instructions\n"
	"\n"
	"Exit status: 0, or 1 if the flow has gaps or is cut short, or 2 on an error.\n"
	"\n"
	"Example:\n"
	"  ptvisor run --flow -o boot.rec kernel.elf\n"
	"  ptvisor flow --last 1000 boot.rec\n";

static int set_view(struct flow_options *options, enum flow_view view)
{
	if (options->view_given && options->view != view)
		return fail("give either --calls or --ips");
	options->view = view;
	options->view_given = true;
	return 0;
}

static int take_option(struct flow_options *options, int option)
{
	switch (option) {
	case 'c':
		return set_view(options, VIEW_CALLS);
	case 'i':
		return set_view(options, VIEW_IPS);
	case 'v':
		return parse_count("--vcpu", optarg, 0, MAX_FILE_NUMBER, &options->vcpu);
	case 'l':
		return parse_count("--last", optarg, 1, UINT_MAX, &options->last);
	case 'h':
		options->help = true;
		return 0;
	default:
		return fail("'ptvisor flow --help' lists the options");
	}
}

static int parse_options(struct flow_options *options, int argc, char **argv)
{
	static const struct option names[] = {
		{ "calls", no_argument, NULL, 'c' },	  { "ips", no_argument, NULL, 'i' },
		{ "vcpu", required_argument, NULL, 'v' }, { "last", required_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },	  {},
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", names, NULL)) != -1)
		if (take_option(options, option))
			return -1;
	if (!options->help && argc - optind != 1)
		return fail("flow takes one recording; 'ptvisor flow --help' has an example");
	options->recording = argv[optind];
	return 0;
}

static enum reader_status print_vcpu(const struct recording *recording,
				     const struct flow_report *report)
{
	const struct folder *folder = &recording->folder;
	struct flow_source source = { .cpu = recording->cpu };
	struct file_name code = layout_name(FILE_CODE, report->vcpu);
	int64_t gaps = -1;

	/* Without its code file, a trace is one gap. */
	if (!folder_map(folder, layout_name(FILE_TRACE, report->vcpu).text, &source.trace) &&
	    (!folder_has(folder, code.text) || !folder_map(folder, code.text, &source.code)))
		gaps = flow_report_print(report, &source);
	mapping_free(&source.trace);
	mapping_free(&source.code);
	if (gaps < 0)
		return READ_FAILED;
	return gaps || recording->cut_short ? READ_WITH_HOLES : READ_WHOLE;
}

/* Narrows a list of vCPUs to those that are asked for. */
static int choose_vcpus(struct file_numbers *vcpus, const struct flow_options *options)
{
	if (!vcpus->count)
		return fail("%s holds no flow; record it with --flow", options->recording);
	if (options->vcpu == EVERY_VCPU) {
		if (options->view == VIEW_IPS && vcpus->count > 1) {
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

static enum reader_status print_flow(const struct recording *recording,
				     const struct flow_options *options)
{
	struct file_numbers vcpus = recording->traces;
	enum reader_status status = READ_WHOLE;
	struct symbols symbols;
	struct flow_report report = {
		.view = options->view,
		.last = options->last,
		.symbols = &symbols,
		.out = stdout,
	};

	if (choose_vcpus(&vcpus, options))
		return READ_FAILED;
	symbols_of_recording(&symbols, &recording->folder);
	for (unsigned int i = 0; i < vcpus.count; i++) {
		if (i)
			putchar('\n');
		report.vcpu = vcpus.numbers[i];
		status = worse(status, print_vcpu(recording, &report));
	}
	symbols_free(&symbols);
	return status;
}

int cmd_flow(int argc, char **argv)
{
	struct flow_options options = { .view = VIEW_CALLS, .vcpu = EVERY_VCPU };
	struct recording recording;
	enum reader_status status;

	if (parse_options(&options, argc, argv))
		return READ_FAILED;
	if (options.help) {
		fputs(help, stdout);
		return reader_finish(READ_WHOLE);
	}
	if (recording_open(&recording, options.recording))
		return READ_FAILED;
	status = print_flow(&recording, &options);
	recording_close(&recording);
	return reader_finish(status);
}
