// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <inttypes.h>

#include "common/message.h"
#include "log/command.h"
#include "log/printer.h"
#include "log/table_builtin.h"

static const char help[] =
	"Usage: ptvisor log REC\n"
	"Prints all events of a recording in time order: the time in ns, the time since the\n"
	"line before, the event, and its details.\n"
	"\n"
	"Exit status: 0, or 1 if records were lost or the log is cut short, or 2 on an error.\n"
	"\n"
	"Example:\n"
	"  ptvisor run -o boot.rec kernel.elf\n"
	"  ptvisor log boot.rec | grep IO_WRITE\n";

static enum reader_status print_log(const struct recording *recording)
{
	struct format_table table = {};
	struct event_stream stream = {};
	const struct print_options options = { .table = &table,
					       .inherit_time = true,
					       .out = stdout };
	enum reader_status status = READ_WHOLE;

	if (table_load_builtin(&table) || event_stream_add_recording(&stream, recording) ||
	    print_events(&stream, &options))
		status = READ_FAILED;
	status = worse(status, event_stream_close(&stream));
	table_free(&table);

	if (recording->lost_records)
		message("%s lacks %" PRIu64 " records, which found the log buffer full",
			recording->folder.path, recording->lost_records);
	if (recording->lost_records || recording->cut_short)
		status = worse(status, READ_WITH_HOLES);
	return status;
}

int cmd_log(int argc, char **argv)
{
	static const struct option names[] = { { "help", no_argument, NULL, 'h' }, {} };
	int option = getopt_long(argc, argv, "h", names, NULL);
	struct recording recording;
	enum reader_status status;

	if (option == 'h') {
		fputs(help, stdout);
		return reader_finish(READ_WHOLE);
	}
	if (option != -1 || argc - optind != 1) {
		message("log takes one recording; 'ptvisor log --help' has an example");
		return READ_FAILED;
	}
	if (recording_open(&recording, argv[optind]))
		return READ_FAILED;
	status = print_log(&recording);
	recording_close(&recording);
	return reader_finish(status);
}
