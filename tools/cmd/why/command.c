// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/why/command.h"

#include "common/message.h"
#include "common/options.h"
#include "symbols/check.h"
#include "why/explain.h"

static const char help[] =
	"Usage: ptvisor why [OPTION]... REC\n"
	"Says why the recorded guest crashed or hung.\n"
	"\n"
	"  --json              print JSON\n"
	"  --symbols FILE      take the names from this file, not from the recording\n"
	"  --symbols-offset N  with --symbols: how far from there the code ran, as 0xHEX or -0xHEX\n"
	"\n"
	"Exit status: 0, or 1 if the recording has holes, or 2 on an error.\n"
	"\n"
	"Examples:\n"
	"  ptvisor why ptvisor.rec\n"
	"  ptvisor why --symbols vmlinux --symbols-offset 0x1c000000 ptvisor.rec\n";

struct why_options {
	enum why_form form;
	const char *symbols; /* or NULL */
	uint64_t offset;
};

static int take_option(struct why_options *options, int option)
{
	switch (option) {
	case 'j':
		options->form = WHY_JSON;
		return 0;
	case 's':
		options->symbols = optarg;
		return 0;
	case 'o':
		return symbols_parse_offset(optarg, &options->offset);
	default:
		return -1;
	}
}

static enum reader_status why(const char *path, const struct why_options *options)
{
	struct symbols symbols;
	struct folder folder;

	if (!options->symbols && options->offset) {
		message("--symbols-offset needs --symbols");
		return READ_FAILED;
	}
	if (!options->symbols)
		return why_explain(path, NULL, options->form, stdout);
	if (symbols_open(&symbols, options->symbols))
		return READ_FAILED;
	symbols_move(&symbols, options->offset);
	if (folder_open(&folder, path)) {
		symbols_free(&symbols);
		return READ_FAILED;
	}
	if (symbols_check_recording(&symbols, options->symbols, &folder))
		symbols_free(&symbols);
	folder_close(&folder);
	return why_explain(path, &symbols, options->form, stdout);
}

int cmd_why(int argc, char **argv)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "symbols", required_argument, NULL, 's' },
		{ "symbols-offset", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct why_options options = { .form = WHY_TEXT };
	int option;

	while ((option = option_next(argc, argv, "h", names)) != -1) {
		if (option == 'h')
			return print_help(help);
		if (take_option(&options, option))
			return READ_FAILED;
	}
	if (optind != argc - 1) {
		message("why takes one recording; 'ptvisor why --help' has an example");
		return READ_FAILED;
	}
	return reader_finish(why(argv[optind], &options));
}
