// SPDX-License-Identifier: GPL-2.0-only
/* The program kvmtrace: the events of every VM on the machine, into a file for each host CPU. */
#include "cmd/kvmtrace/command.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <ptvisor/record.h>
#include <ptvisor/version.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/options.h"
#include "common/reader_status.h"
#include "recorder/control.h"
#include "recorder/log_drain.h"

#define DEFAULT_SUBBUF_KIB 512
#define DEFAULT_SUBBUFS 8
#define DRAIN_PERIOD_MS 100

struct collect_options {
	const char *name;
	const char *folder;
	uint64_t stopwatch_ms; /* 0 for none */
	unsigned int subbuf_kib;
	unsigned int subbufs;
	bool version;
};

struct collector {
	int control;
	int signals;
	struct folder folder;
	struct log_drain logs;
};

static const char version[] = "kvmtrace (ptvisor) " PTV_VERSION "\n";

#define OPTIONS_TYPE struct collect_options

static const struct option_row rows[] = {
	{ 'o', "--output", "NAME", "the start of the files' names", OPTION_TEXT(name) },
	{ 'D', "--output-dir", "DIR", "their folder (default: the current one)",
	  OPTION_TEXT(folder) },
	{ 'w', "--stopwatch", "SECONDS", "stop after this time", OPTION_DURATION(stopwatch_ms) },
	{ 'b', "--buffer-size", "KIB", "the size of a sub-buffer, from 1 to 16384 (default 512)",
	  OPTION_COUNT(subbuf_kib, PTV_SUBBUF_MIN_BYTES / KIB, PTV_SUBBUF_MAX_BYTES / KIB) },
	{ 'n', "--num-sub-buffers", "COUNT", "how many each CPU has (default 8)",
	  OPTION_COUNT(subbufs, 1, PTV_LOG_MAX_BYTES / PTV_SUBBUF_MIN_BYTES) },
	{ 'r', "--relay", "DEBUGFS", "ignored: debugfs need not be mounted", .take = NULL },
	{ 'V', "--version", NULL, "print its name", OPTION_FLAG(version) },
	{},
};

static const struct option_table option_table = {
	.usage =
		"Usage: kvmtrace -o NAME [OPTION]...\n"
		"Writes the events of every VM on ptvisor to NAME.kvmtrace.CPU, a file for each host\n"
		"CPU, until it gets SIGINT, SIGHUP or SIGTERM. Earlier files become NAME.old.kvmtrace.CPU.\n",
	.rows = rows,
	.help_column = 31,
	.reads_past_help = true,
	.program = "kvmtrace",
	.epilogue = "Exit status: 0, or 2 on an error.\n"
		    "\n"
		    "Example:\n"
		    "  kvmtrace -o x -w 1\n"
		    "  kvmtrace_format x.kvmtrace.*\n",
};

static int check_options(struct collect_options *options, int operands)
{
	if (!options->name || !*options->name || operands)
		return fail("give -o NAME and no operand; 'kvmtrace --help' has an example");

	/* The original took a single sub-buffer, with which nothing can be written during a read. */
	options->subbufs = MAX(options->subbufs, PTV_SUBBUF_MIN_COUNT);
	if ((uint64_t)options->subbuf_kib * KIB * options->subbufs > PTV_LOG_MAX_BYTES)
		return fail("-b times -n is over %u MiB", PTV_LOG_MAX_BYTES >> 20);
	return 0;
}

/* Before the session starts, so that no signal can end the program with records in the buffers. */
static int catch_signals(struct collector *collector)
{
	static const int enders[] = { SIGINT, SIGHUP, SIGTERM, SIGALRM };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(enders); i++)
		sigaddset(&signals, enders[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	collector->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	return collector->signals < 0 ? fail("cannot wait for signals: %m") : 0;
}

static int start_session(struct collector *collector, const struct collect_options *options)
{
	struct ptv_session_config config = {
		.scope = PTV_SCOPE_MACHINE,
		.subbuf_bytes = options->subbuf_kib * KIB,
		.subbuf_count = options->subbufs,
	};

	collector->control = control_open();
	if (collector->control < 0)
		return -1;
	if (!ioctl(collector->control, PTV_SESSION_START, &config))
		return 0;
	return errno == EBUSY ? fail("another kvmtrace is running") : fail("cannot start: %m");
}

/* Under a name that NAME.kvmtrace.* does not match, so that no reader merges the two runs. */
static int keep_earlier_files(const struct folder *folder, const char *stem, unsigned int cpus)
{
	char name[PATH_MAX], old[PATH_MAX];
	bool moved = false;

	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		snprintf(name, sizeof(name), "%s.kvmtrace.%u", stem, cpu);
		snprintf(old, sizeof(old), "%s.old.kvmtrace.%u", stem, cpu);
		if (!renameat(folder->fd, name, folder->fd, old)) {
			moved = true;
			continue;
		}
		if (errno != ENOENT)
			return fail("cannot move %s/%s to %s: %m", folder->path, name, old);
		/* With more CPUs online, the run before the last may have left one. */
		if (moved)
			unlinkat(folder->fd, old, 0);
	}
	return 0;
}

static int start_file(struct collector *collector, unsigned int cpu)
{
	struct folder_file *file = &collector->logs.files[cpu];
	const uint32_t magic = PTV_RECORD_MAGIC;
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s.kvmtrace.%u", collector->logs.stem, cpu);
	if (folder_file_create(file, &collector->folder, name))
		return -1;
	return folder_file_append(file, &magic, sizeof(magic));
}

/* As in the original, a CPU that writes nothing has a file too. */
static int start_files(struct collector *collector, const struct collect_options *options)
{
	unsigned int online = sysconf(_SC_NPROCESSORS_ONLN);
	struct log_drain *logs = &collector->logs;

	if (folder_open(&collector->folder, options->folder) ||
	    log_drain_init(logs, collector->control, &collector->folder, options->name) ||
	    keep_earlier_files(&collector->folder, options->name, logs->cpus))
		return -1;
	for (unsigned int cpu = 0; cpu < MIN(logs->cpus, online); cpu++)
		if (start_file(collector, cpu))
			return -1;
	return 0;
}

static int collect(struct collector *collector, uint64_t stopwatch_ms)
{
	const struct itimerval stopwatch = { .it_value = { stopwatch_ms / 1000,
							   stopwatch_ms % 1000 * 1000 } };
	struct pollfd waits[] = {
		{ .fd = collector->signals, .events = POLLIN },
		{ .fd = collector->control, .events = POLLIN },
	};

	setitimer(ITIMER_REAL, &stopwatch, NULL);
	while (!waits[0].revents) {
		if (TEMP_FAILURE_RETRY(poll(waits, 2, DRAIN_PERIOD_MS)) < 0)
			return fail("cannot wait for " PTV_CONTROL_DEVICE ": %m");
		if (waits[0].revents && CONTROL_CALL(collector->control, PTV_SESSION_STOP, NULL))
			return -1;
		if (log_drain_run(&collector->logs))
			return -1;
	}
	return 0;
}

static int print_totals(const struct collector *collector)
{
	struct ptv_session_status status = {};
	uint64_t total = 0;

	if (CONTROL_CALL(collector->control, PTV_SESSION_STATUS, &status))
		return -1;
	for (unsigned int cpu = 0; cpu < collector->logs.cpus; cpu++) {
		uint64_t bytes = collector->logs.files[cpu].bytes;

		if (bytes)
			printf("  CPU%3u: %8" PRIu64 " KiB data\n", cpu,
			       (uint64_t)howmany(bytes, KIB));
		total += bytes;
	}
	printf("  Total:  lost %llu, %8" PRIu64 " KiB data\n", status.lost_records,
	       (uint64_t)howmany(total, KIB));
	if (status.lost_records)
		message("records were lost; try a larger -b or -n");
	return 0;
}

int cmd_kvmtrace(int argc, char **argv)
{
	struct collect_options options = { .folder = ".",
					   .subbuf_kib = DEFAULT_SUBBUF_KIB,
					   .subbufs = DEFAULT_SUBBUFS };
	struct collector collector = { .control = -1, .signals = -1, .folder.fd = -1 };
	enum options_result parsed = options_parse(&option_table, &options, argc, argv, NULL);
	bool failed;

	if (parsed)
		return options_exit_status(parsed);
	if (options.version)
		return print_help(version);
	if (check_options(&options, argc - optind))
		return STATUS_ERROR;
	failed = catch_signals(&collector) || start_session(&collector, &options) ||
		 start_files(&collector, &options) || collect(&collector, options.stopwatch_ms) ||
		 print_totals(&collector);
	failed |= log_drain_close(&collector.logs) != 0;
	log_drain_free(&collector.logs);
	folder_close(&collector.folder);
	close(collector.control);
	close(collector.signals);
	return reader_finish(failed ? READ_FAILED : READ_WHOLE);
}
