// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/import/command.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/import/convert.h"
#include "common/fork.h"
#include "common/json_text.h"
#include "common/message.h"
#include "common/options.h"
#include "common/reader_status.h"
#include "recording/destination.h"
#include "recording/manifest.h"
#include "symbols/copy.h"
#include "symbols/symbols.h"

/* The CPU time after which the library is taken to be stuck; a whole trace needs far less. */
#define BASE_SECONDS 10
#define BYTES_PER_SECOND (64U << 10)

struct import_options {
	const char *folder;
	const char *symbols;
	const char *trace;
	uint64_t clock_hz; /* or 0 */
};

static int take_clock_rate(void *field, const struct option_use *use)
{
	return clock_parse_rate(use->value, field);
}

#define OPTIONS_TYPE struct import_options

static const struct option_row rows[] = {
	{ 'o', "--output", "REC", "the folder to write", OPTION_TEXT(folder) },
	{ 0, "--symbols", "FILE", "an ELF file or a System.map that names the guest's code",
	  OPTION_TEXT(symbols) },
	{ 0, "--clock-rate", "RATE", "such as 2.6GHz, for a trace clock that does not count ns",
	  .take = take_clock_rate, OPTION_FIELD(clock_hz, uint64_t) },
	{},
};

static const struct option_table option_table = {
	.usage =
		"Usage: ptvisor import -o REC [OPTION]... TRACE\n"
		"Turns what trace-cmd recorded of KVM into a recording, for log, stat, diff and export.\n",
	.rows = rows,
	.help_column = 21,
	.reads_past_help = true,
	.epilogue = "Exit status: 0, or 1 if the trace had lost events, or 2 on an error.\n"
		    "\n"
		    "Example:\n"
		    "  trace-cmd record -e kvm sleep 1\n"
		    "  ptvisor import -o kvm.rec --symbols vmlinux trace.dat\n"
		    "  ptvisor stat kvm.rec\n",
};

static json_t *describe_import(const char *path, enum vendor vendor)
{
	return json_pack("{ss si sb so ss ss ss s{si si si} sb s[]}", "format", MANIFEST_FORMAT,
			 "version", MANIFEST_VERSION, "complete", false, "guest",
			 json_any_text(basename(path)), "hypervisor", "KVM", "vendor",
			 vendor_name(vendor), "machine", "unknown", "cpu", "family", 0, "model", 0,
			 "stepping", 0, "flow", false, "final_state");
}

static enum reader_status write_events(const struct folder *folder, const struct kvm_trace *trace,
				       json_t *manifest)
{
	struct conversion_totals totals = {};
	struct log_writer writer;
	json_auto_t *logs = NULL;
	int result;

	log_writer_init(&writer, folder);
	result = convert_trace(trace, &writer, &totals);
	logs = log_writer_finish(&writer);
	if (result || !logs)
		return READ_FAILED;
	if (json_object_update_new(manifest,
				   json_pack("{sb sI sO s[]}", "complete", true, "lost_records",
					     (json_int_t)totals.lost, "logs", logs, "streams"))) {
		message("out of memory");
		return READ_FAILED;
	}
	if (manifest_store(folder, manifest))
		return READ_FAILED;
	message("imported %" PRIu64 " exits into %s", totals.exits, folder->path);
	if (totals.lost)
		message("the trace lost at least %" PRIu64 " events; give trace-cmd a larger -b",
			totals.lost);
	return totals.lost ? READ_WITH_HOLES : READ_WHOLE;
}

static enum reader_status write_recording(const struct import_options *options,
					  const struct folder *folder,
					  const struct kvm_trace *trace, int symbols)
{
	json_auto_t *manifest = describe_import(trace->path, trace->vendor);

	if (symbols >= 0 && symbols_copy(folder, symbols, options->symbols))
		return READ_FAILED;
	return write_events(folder, trace, manifest);
}

/* Returns a descriptor, or -1 after a message. */
static int open_symbols(const char *path)
{
	struct symbols symbols;

	if (symbols_open(&symbols, path))
		return -1;
	symbols_free(&symbols);
	return path_read(path);
}

static enum reader_status import(const struct import_options *options, const struct folder *folder)
{
	int symbols = options->symbols ? open_symbols(options->symbols) : -1;
	enum reader_status status = READ_FAILED;
	struct kvm_trace trace;

	if (options->symbols && symbols < 0)
		return READ_FAILED;
	tep_set_loglevel(TEP_LOG_NONE);
	tracecmd_set_loglevel(TEP_LOG_NONE);
	if (!kvm_trace_find(&trace, options->trace, options->clock_hz))
		status = write_recording(options, folder, &trace, symbols);
	if (symbols >= 0)
		close(symbols);
	return status;
}

static void confine(off_t trace_bytes)
{
	rlim_t seconds = BASE_SECONDS + trace_bytes / BYTES_PER_SECOND;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGXFSZ, SIG_IGN); /* for a failed write, which names its file */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds + 1 });
}

static bool is_from_outside(int signal)
{
	return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

/* libtracecmd trusts its file, and a damaged one can crash it. So it gets a process of its own. */
static enum reader_status import_apart(const struct import_options *options,
				       const struct folder *folder, off_t trace_bytes)
{
	pid_t child = fork_waitable();
	int status;

	if (!child) {
		confine(trace_bytes);
		_exit(import(options, folder));
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
		message("cannot start the import: %m");
		return READ_FAILED;
	}
	if (WIFEXITED(status) && WEXITSTATUS(status) <= READ_FAILED)
		return WEXITSTATUS(status);
	if (WIFSIGNALED(status) && is_from_outside(WTERMSIG(status)))
		message("the import was ended by SIG%s", sigabbrev_np(WTERMSIG(status)));
	else
		message("cannot import %s, which seems to be damaged: libtracecmd gave up (%s)",
			options->trace,
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
	return READ_FAILED;
}

static int size_of_trace(const char *path, off_t *size)
{
	int fd = path_read(path);

	if (fd < 0)
		return -1;
	*size = lseek(fd, 0, SEEK_END);
	close(fd);
	return 0;
}

int cmd_import(int argc, char **argv)
{
	struct import_options options = {};
	enum options_result parsed = options_parse(&option_table, &options, argc, argv, NULL);
	struct destination destination;
	enum reader_status status;
	off_t size;

	if (parsed)
		return options_exit_status(parsed);
	if (!options.folder || argc - optind != 1) {
		message("import takes -o REC and one trace; 'ptvisor import --help' has an example");
		return READ_FAILED;
	}
	options.trace = argv[optind];
	if (size_of_trace(options.trace, &size) || destination_open(&destination, options.folder))
		return READ_FAILED;
	status = import_apart(&options, &destination.folder, size);
	if (status != READ_FAILED && destination_publish(&destination))
		status = READ_FAILED;
	destination_close(&destination);
	return status;
}
