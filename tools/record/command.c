// SPDX-License-Identifier: GPL-2.0-only
/* Runs a KVM client on ptvisor, here or in the lab, and records its guests. */
#include "record/command.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/options.h"
#include "common/reader_status.h"
#include "lab/lab.h"
#include "record/client.h"
#include "record/qemu.h"
#include "record/staging.h"
#include "record/venue.h"
#include "recording/destination.h"
#include "recording/manifest.h"
#include "recording/trace_flags.h"

#define MAX_WITH 256

enum option_id {
	OPTION_HELP = 'h',
	OPTION_QUIET = 'q',
	OPTION_WITH = 0x100,
	OPTION_NATIVE,
};

struct job {
	char **argv;
	int argc;
	struct trace_flags trace;
	bool native, quiet, help, recorded;

	/* Then the symbols, QEMU's folders and NULL. */
	const char *with[MAX_WITH + QEMU_FOLDERS + 2];
	unsigned int with_count;
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "quiet", no_argument, NULL, OPTION_QUIET },
	{ "with", required_argument, NULL, OPTION_WITH },
	{ "native", no_argument, NULL, OPTION_NATIVE },
	TRACE_LONG_OPTIONS,
	{},
};

static const char usage[] =
	"Usage: ptvisor record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"Runs a KVM client with ptvisor as its /dev/kvm, and records its guests.\n"
	"QEMU needs " QEMU_FLAGS ".\n"
	"\n";

static const char usage_end[] =
	"\n"
	"Where it runs:\n"
	"      --native            fail, instead of using the lab, if the module is not loaded\n"
	"      --with PATH         what the lab needs beyond COMMAND and the current folder\n"
	"  -q, --quiet             do not say where it runs, nor where the recording is\n"
	"\n"
	"Exit status: the command's; 2 for a wrong call, or if ptvisor failed.\n"
	"\n"
	"Example:\n"
	"  ptvisor record -- qemu-system-x86_64 " QEMU_FLAGS " \\\n"
	"      -cpu host -nographic -cdrom os.iso\n";

static int apply_option(struct job *job, int id, const char *value)
{
	switch (id) {
	case OPTION_WITH:
		if (job->with_count == MAX_WITH)
			return fail("more than %d paths after --with; name their folder", MAX_WITH);
		job->with[job->with_count++] = value;
		return 0;
	case OPTION_NATIVE:
		job->native = true;
		return 0;
	case OPTION_QUIET:
		job->quiet = true;
		return 0;
	default:
		return trace_flags_take(&job->trace, id, value);
	}
}

static int parse(struct job *job, int argc, char **argv)
{
	int id;

	trace_flags_init(&job->trace);
	optind = 0;
	while ((id = option_next(argc, argv, "+hq" TRACE_SHORT_OPTIONS, long_options)) != -1) {
		if (id == OPTION_HELP) {
			job->help = true;
			printf("%s%s", usage, trace_flags_help);
			return print_help(usage_end) ? -1 : 0;
		}
		if (id == OPTION_REFUSED || apply_option(job, id, optarg))
			return -1;
	}
	if (optind == argc)
		return fail("record needs a command; 'ptvisor record --help' has an example");
	job->argv = argv + optind;
	job->argc = argc - optind;
	job->trace.recorder.guest = job->argv[0];
	return 0;
}

/* Returns the exit status. A terminal's signals reach the client directly; others are passed on. */
static int wait_for_client(pid_t client, const sigset_t *signals)
{
	siginfo_t info;
	int status = 0;

	while (!waitpid(client, &status, WNOHANG))
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
			kill(client, info.si_signo);
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

/* A script that starts QEMU without its flags shows only in this way. */
static void notice_empty_recording(const char *path)
{
	json_auto_t *manifest = NULL;
	struct folder folder;

	if (folder_open(&folder, path))
		return;
	manifest = manifest_load(&folder);
	if (manifest && !json_array_size(json_object_get(manifest, "logs")))
		message("no guest ran on ptvisor; QEMU needs " QEMU_FLAGS);
	folder_close(&folder);
}

static int record_here(struct job *job)
{
	sigset_t signals, before;
	const struct client client = {
		.argv = job->argv,
		.on_ptvisor = true,
		.output = STDOUT_FILENO,
		.mask = &before,
	};
	struct recorder *recorder;
	int status;
	pid_t pid;

	block_stop_signals(&signals, &before);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGPIPE); /* the lab's, when the reader of the output has gone */
	sigprocmask(SIG_BLOCK, &signals, NULL);

	job->trace.recorder.catch_crash = true;
	recorder = recorder_start(&job->trace.recorder);
	if (!recorder)
		return STATUS_ERROR;
	pid = client_start(&client);
	status = pid < 0 ? STATUS_ERROR : wait_for_client(pid, &signals);
	if (recorder_finish(recorder, pid < 0 ? OUTCOME_ERROR : OUTCOME_COMMAND_ENDED))
		return STATUS_ERROR;
	job->recorded = true;
	notice_empty_recording(job->trace.recorder.folder);
	return status;
}

static void complete_paths(struct job *job)
{
	bool qemu = is_qemu(job->argv[0]);

	for (unsigned int i = 0; i < job->with_count; i++)
		qemu |= is_qemu(job->with[i]);
	if (qemu)
		job->with_count += qemu_list_folders(&job->with[job->with_count]);
	job->with[job->with_count] = job->trace.recorder.symbols;
}

static int run_in_lab(struct job *job, const char *folder)
{
	static char *const start[] = { "ptvisor", "record", "--native", "--quiet" };
	const char *outputs[] = { folder, NULL };
	const struct lab_options lab = {
		.deadline_ms = LAB_UNTIMED_MS,
		.program = job->argv[0],
		.with = job->with,
		.outputs = outputs,
	};
	char *argv[ARRAY_SIZE(start) + TRACE_MAX_WORDS + job->argc + 2];
	char **next = mempcpy(argv, start, sizeof(start));
	struct trace_flags inner = job->trace;

	complete_paths(job);
	inner.recorder.folder = folder;
	next += trace_flags_spell(&inner, next);
	*next++ = "--";
	memcpy(next, job->argv, (job->argc + 1) * sizeof(*argv));
	return lab_run(&lab, argv);
}

static int record_in_lab(struct job *job)
{
	struct staging staging;
	int status;

	if (staging_create(&staging))
		return STATUS_ERROR;
	status = run_in_lab(job, staging.path);
	return staging_deliver(&staging, job->trace.recorder.folder, &job->recorded) ?
		       STATUS_ERROR :
		       status;
}

int cmd_record(int argc, char **argv)
{
	struct job job = {};
	enum venue venue;
	int status;

	if (parse(&job, argc, argv))
		return STATUS_ERROR;
	if (job.help)
		return STATUS_OK;
	if ((is_qemu(job.argv[0]) && qemu_check_flags(job.argv)) ||
	    trace_flags_resolve(&job.trace) || destination_check(job.trace.recorder.folder))
		return STATUS_ERROR;

	venue = venue_choose(PTV_VM_DEVICE, job.native, job.quiet);
	if (venue == VENUE_NONE)
		return STATUS_ERROR;
	status = venue == VENUE_HERE ? record_here(&job) : record_in_lab(&job);
	if (job.recorded && !job.quiet)
		point_to_recording(&job.trace.recorder);
	return status;
}
