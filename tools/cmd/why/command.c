// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/why/command.h"

#include "common/message.h"
#include "common/options.h"
#include "symbols/check.h"
#include "why/explain.h"

struct why_options {
	bool json;
	const char *symbols; /* or NULL */
	uint64_t offset;
};

#define OPTIONS_TYPE struct why_options

static const struct option_row rows[] = {
	{ 0, "--json", NULL, "print JSON", OPTION_FLAG(json) },
	{ 0, "--symbols", "FILE", "take the names from this file, not from the recording",
	  OPTION_TEXT(symbols) },
	{ 0, "--symbols-offset", "N",
	  "with --symbols: how far from there the code ran, as 0xHEX or -0xHEX",
	  OPTION_OFFSET(offset) },
	{},
};

static const struct option_table option_table = {
	.usage = "Usage: ptvisor why [OPTION]... REC\n"
		 "Says why the recorded guest crashed or hung.\n",
	.rows = rows,
	.help_column = 22,
	.operands = 1,
	.operands_text = "one recording",
	.epilogue = "Exit status: 0, or 1 if the recording has holes, or 2 on an error.\n"
		    "\n"
		    "Examples:\n"
		    "  ptvisor why ptvisor.rec\n"
		    "  ptvisor why --symbols vmlinux --symbols-offset 0x1c000000 ptvisor.rec\n",
};

static enum reader_status why(const char *path, const struct why_options *options)
{
	enum why_form form = options->json ? WHY_JSON : WHY_TEXT;
	struct symbols symbols;
	struct folder folder;

	if (!options->symbols && options->offset) {
		message("--symbols-offset needs --symbols");
		return READ_FAILED;
	}
	if (!options->symbols)
		return why_explain(path, NULL, form, stdout);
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
	return why_explain(path, &symbols, form, stdout);
}

int cmd_why(int argc, char **argv)
{
	struct why_options options = {};
	enum options_result parsed = options_parse(&option_table, &options, argc, argv, NULL);

	if (parsed)
		return options_exit_status(parsed);
	return reader_finish(why(argv[optind], &options));
}
