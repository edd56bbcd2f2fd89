// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/export/command.h"

#include <ptvisor/events.h>
#include <stdlib.h>

#include "cmd/export/calls.h"
#include "common/message.h"
#include "common/options.h"
#include "common/temporary.h"

struct export_run {
	struct exporter exporter;
	struct exit_tracker tracker;
	FILE *waiting; /* the exits of the vCPUs that have flow; NULL if the flow is not used */
	struct flow_owner *owners; /* of each trace, if the flow is used */
	bool no_calls;
	bool weight_given;
};

static const struct option_choice weights[] = {
	{ "time", WEIGHT_TIME },
	{ "exits", WEIGHT_EXITS },
	{ "instructions", WEIGHT_INSTRUCTIONS },
	{},
};

static int take_weight(void *field, const struct option_use *use)
{
	struct export_run *run = field;

	run->weight_given = true;
	return option_take_choice(&run->exporter.weight, use);
}

static int set_format(struct exporter *exporter, const struct export_format *format)
{
	if (exporter->format && exporter->format != format)
		return fail("give either --timeline or --folded");
	exporter->format = format;
	return 0;
}

static int take_timeline(void *exporter, const struct option_use *use)
{
	(void)use;
	return set_format(exporter, &timeline_format);
}

static int take_folded(void *exporter, const struct option_use *use)
{
	(void)use;
	return set_format(exporter, &folded_format);
}

#define OPTIONS_TYPE struct export_run

static const struct option_row rows[] = {
	{ 0, "--timeline", NULL,
	  "JSON for ui.perfetto.dev, with tracks for each vCPU (the default)",
	  .take = take_timeline, OPTION_FIELD(exporter, struct exporter) },
	{ 0, "--folded", NULL, "folded stacks, for a flame graph", .take = take_folded,
	  OPTION_FIELD(exporter, struct exporter) },
	{ 0, "--weight", "WHAT",
	  "of a folded stack: time (of its exits in ns; the default), exits,\n"
	  "or instructions",
	  .take = take_weight, .choices = weights },
	{ 0, "--no-calls", NULL, "leave the flow out", OPTION_FLAG(no_calls) },
	{ .group = scope_rows, OPTION_FIELD(exporter.scope, struct scope) },
	{},
};

static const struct option_table option_table = {
	.usage = "Usage: ptvisor export [OPTION]... REC > FILE\n"
		 "Prints a recording for other viewers: its exits, and its calls if it has flow.\n",
	.rows = rows,
	.help_column = 20,
	.reads_past_help = true,
	.epilogue = "Exit status: 0, or 1 if the recording has holes, or 2 on an error.\n"
		    "\n"
		    "Examples:\n"
		    "  ptvisor export boot.rec > boot.json\n"
		    "  ptvisor export --folded boot.rec | flamegraph.pl > boot.svg\n",
};

static int check_options(struct export_run *run, int operands)
{
	run->exporter.format = run->exporter.format ?: &timeline_format;
	if (run->weight_given && run->exporter.format != &folded_format)
		return fail("--weight needs --folded");
	if (operands != 1)
		return fail("export takes one recording; 'ptvisor export --help' has an example");
	return 0;
}

static bool has_flow(const struct export_run *run, const struct log_vcpu *vcpu)
{
	for (unsigned int i = 0; run->waiting && i < run->exporter.reader->recording.traces.count;
	     i++)
		if (flow_owner_is(&run->owners[i], vcpu->pid, vcpu->number))
			return true;
	return false;
}

/* To find an exit in the flow takes all exits of its vCPU, those outside the span of time too. */
static int take_exit(struct export_run *run, const struct vm_exit *exit)
{
	struct exporter *exporter = &run->exporter;
	const struct log_vcpu *vcpu = exit->vcpu;
	bool waits = has_flow(run, vcpu);
	uint64_t time = waits ? scope_start(&exporter->scope, exporter->reader) : exit->start;

	if (!scope_has(&exporter->scope, exporter->reader, vcpu->pid, vcpu->number, time))
		return 0;
	if (!waits)
		return exporter->format->exit(exporter, exit, NULL, 0);
	return fwrite(exit, sizeof(*exit), 1, run->waiting) ?
		       0 :
		       fail("cannot write a temporary file; TMPDIR chooses its disk: %m");
}

static int read_log(struct export_run *run)
{
	struct exporter *exporter = &run->exporter;
	const struct log_event *event;
	struct vm_exit exit;

	run->tracker.reader = exporter->reader;
	event_stream_show_progress(&exporter->reader->stream, exporter->format->output);
	while (!ferror(exporter->out) && (event = log_reader_next(exporter->reader))) {
		const struct log_record *record = &event->record;

		if (exit_tracker_add(&run->tracker, event, &exit) && take_exit(run, &exit))
			return -1;
		if (record->event == PTV_EVENT_LOST && exporter->format->hole)
			exporter->format->hole(exporter,
					       label("%u records lost", record->data[0]).text,
					       record->time);
	}
	while (exit_tracker_drain(&run->tracker, &exit))
		if (take_exit(run, &exit))
			return -1;
	return run->waiting && fflush(run->waiting) ?
		       fail("cannot write a temporary file; TMPDIR chooses its disk: %m") :
		       0;
}

static enum reader_status export_all(struct export_run *run)
{
	const struct file_numbers *traces = &run->exporter.reader->recording.traces;
	const struct scope_id *only = &run->exporter.scope.vcpu;
	enum reader_status status;

	if (read_log(run))
		return READ_FAILED;
	status = exit_tracker_status(&run->tracker);
	for (unsigned int i = 0; run->waiting && i < traces->count; i++)
		if (!only->given || only->value == run->owners[i].vcpu)
			status = worse(status, export_with_calls(&run->exporter, run->waiting,
								 traces->numbers[i]));
	return status;
}

/* tmpfile() would pass over TMPDIR. NULL after a message. */
static FILE *nameless_file(void)
{
	char folder[PATH_MAX], path[PATH_MAX + sizeof("/exits")];
	FILE *file;

	if (temporary_folder_create(folder, "export"))
		return NULL;
	snprintf(path, sizeof(path), "%s/exits", folder);
	file = fopen(path, "w+e");
	if (!file)
		message("cannot create %s: %m", path);
	temporary_folder_remove(folder);
	return file;
}

static int prepare_for_flow(struct export_run *run)
{
	const struct recording *recording = &run->exporter.reader->recording;

	if (run->no_calls || !recording->traces.count) {
		if (run->exporter.weight == WEIGHT_INSTRUCTIONS)
			return fail("--weight instructions needs flow; %s",
				    run->no_calls ? "give no --no-calls" :
						    recording_flow_advice(recording));
		return 0;
	}
	run->owners = calloc(recording->traces.count, sizeof(*run->owners));
	if (!run->owners)
		return fail("out of memory");
	for (unsigned int i = 0; i < recording->traces.count; i++)
		run->owners[i] = flow_owner_of(recording, recording->traces.numbers[i]);
	run->waiting = nameless_file();
	return run->waiting ? 0 : -1;
}

static enum reader_status export_recording(struct export_run *run)
{
	struct exporter *exporter = &run->exporter;
	enum reader_status status;

	if (prepare_for_flow(run))
		return READ_FAILED;
	places_open(&exporter->places, &exporter->reader->recording.folder);
	exporter->format->begin(exporter);
	status = export_all(run);
	exporter->format->end(exporter);
	places_close(&exporter->places);
	if (run->waiting)
		fclose(run->waiting);
	return status;
}

int cmd_export(int argc, char **argv)
{
	struct export_run run = { .exporter.out = stdout };
	enum options_result parsed = options_parse(&option_table, &run, argc, argv, NULL);
	enum reader_status status;

	if (parsed)
		return options_exit_status(parsed);
	if (check_options(&run, argc - optind))
		return READ_FAILED;
	run.exporter.reader = log_reader_open(argv[optind], false);
	if (!run.exporter.reader)
		return READ_FAILED;
	status = export_recording(&run);
	free(run.owners);
	return reader_finish(worse(status, log_reader_close(run.exporter.reader)));
}
