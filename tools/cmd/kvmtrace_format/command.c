// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/kvmtrace_format/command.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "common/options.h"
#include "events/event_stream.h"
#include "format/printer.h"
#include "format/table_builtin.h"
#include "format/table_file.h"

struct format_options {
	bool summary;
	bool no_magic;
	bool print_table;
	char **operands; /* ends with NULL */
};

#define OPTIONS_TYPE struct format_options

static const struct option_row rows[] = {
	{ 's', NULL, NULL, "add tables that count the PPC_INSTR records", OPTION_FLAG(summary) },
	{ 'c', NULL, "ANYTHING", "ignored", .take = NULL },
	{ 0, "--no-magic", NULL, "also read a log that lacks the magic, as Linux 2.6.26 wrote them",
	  OPTION_FLAG(no_magic) },
	{ 0, "--print-table", NULL, "print the built-in table", OPTION_FLAG(print_table) },
	{},
};

static const struct option_table option_table = {
	.usage = "Usage: kvmtrace_format [OPTION]... [TABLE] < LOG\n"
		 "       kvmtrace_format [OPTION]... [TABLE] LOG...\n"
		 "Prints kvmtrace logs through a format table, by default the built-in one.\n"
		 "Several logs are merged by time.\n",
	.rows = rows,
	.help_column = 18,
	.reads_past_help = true,
	.program = "kvmtrace_format",
	.epilogue = "Exit status: 0, or 1 if a log is cut short or damaged, or 2 on an error.\n"
		    "\n"
		    "Examples:\n"
		    "  kvmtrace_format boot.rec/events.kvmtrace.*\n"
		    "  kvmtrace_format --print-table > formats\n"
		    "  kvmtrace_format formats < x.kvmtrace.0\n",
};

static bool names_a_log(const char *operand)
{
	return !strcmp(operand, "-") || !fnmatch("*.kvmtrace.[0-9]*", basename(operand), 0);
}

/* Takes the first operand off the list if it is a table. */
static int load_table(struct format_table *table, char ***operands)
{
	const char *name = **operands;
	FILE *file;
	int result;

	if (!name || names_a_log(name))
		return table_load_builtin(table);
	file = fopen(name, "re");
	if (!file)
		return fail("cannot read %s: %m", name);
	if (log_has_magic(fileno(file))) {
		result = table_load_builtin(table);
	} else {
		result = table_load_file(table, file, name);
		++*operands;
	}
	fclose(file);
	return result;
}

static int add_log(struct event_stream *stream, const char *path, bool needs_magic)
{
	bool standard = !strcmp(path, "-");
	const char *name = standard ? "standard input" : path;
	int fd;

	if (standard && isatty(STDIN_FILENO))
		return fail("no log is given; 'kvmtrace_format --help' has an example");
	fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail("cannot read %s: %m", name);
	return event_stream_add(stream, fd, name, needs_magic);
}

static int add_logs(struct event_stream *stream, char **paths, bool needs_magic)
{
	if (!*paths)
		return add_log(stream, "-", needs_magic);
	for (; *paths; paths++)
		if (add_log(stream, *paths, needs_magic))
			return -1;
	return 0;
}

static int print_events(struct event_stream *stream, const struct print_options *options)
{
	const struct log_record *record;
	struct printer printer;
	int result = printer_open(&printer, options);

	if (!result) {
		event_stream_show_progress(stream, PROGRESS_PRINTS_MEANWHILE);
		while ((record = event_stream_next(stream)) && printer_add(&printer, record))
			continue;
		printer_flush(&printer);
	}
	printer_close(&printer);
	return result;
}

static enum reader_status format_logs(struct format_options *options, struct ppc_summary *summary)
{
	struct format_table table = {};
	struct event_stream stream = {};
	const struct print_options printing = { .table = &table,
						.summary = summary,
						.out = stdout };
	enum reader_status status = READ_WHOLE;

	if (load_table(&table, &options->operands) ||
	    add_logs(&stream, options->operands, !options->no_magic) ||
	    print_events(&stream, &printing))
		status = READ_FAILED;
	else if (summary)
		ppc_summary_print(summary, stdout);
	table_free(&table);
	return worse(status, event_stream_close(&stream));
}

int cmd_kvmtrace_format(int argc, char **argv)
{
	struct format_options options = {};
	enum options_result parsed = options_parse(&option_table, &options, argc, argv, NULL);
	enum reader_status status = READ_WHOLE;
	struct ppc_summary summary = {};

	if (parsed)
		return options_exit_status(parsed);
	options.operands = &argv[optind];
	if (options.print_table)
		table_print_builtin(stdout);
	else
		status = format_logs(&options, options.summary ? &summary : NULL);
	return reader_finish(status);
}
