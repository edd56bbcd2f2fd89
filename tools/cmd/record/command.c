// SPDX-License-Identifier: GPL-2.0-only
/* Runs a KVM client on ptvisor, here or in the lab, and records its guests. */
#include "cmd/record/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/options.h"
#include "common/reader_status.h"
#include "common/stop_signals.h"
#include "launch/client.h"
#include "launch/named_files.h"
#include "launch/qemu_flags.h"
#include "launch/venue.h"
#include "recorder/trace_flags.h"

#define GUESTS_POLL_MS 100L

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
	const char *obstacle; /* to running here */
	struct named_files files; /* those after --with are among the present ones */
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
	"      --with PATH         a file or folder for the lab that COMMAND does not name\n"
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
		return strings_add(&job->files.present, "%s", value);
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

/* Also reaps the orphans that this process has adopted. Returns whether the client has ended. */
static bool reap(pid_t client, int *status)
{
	int how;

	for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;)
		if (pid == client) {
			*status = WIFEXITED(how) ? WEXITSTATUS(how) :
						   STATUS_SIGNALLED + WTERMSIG(how);
			return true;
		}
	return false;
}

static void stop_unrecorded(void)
{
	message("%s", stop_reason(SIGNAL_RECORDER_FAILED));
	clients_signal(SIGTERM);
}

/* Returns the exit status. A terminal's signals reach the client directly; others are passed on. */
static int wait_for_client(pid_t client, const sigset_t *signals, bool *interrupted)
{
	siginfo_t info;
	int status = 0;

	while (!reap(client, &status)) {
		if (sigwaitinfo(signals, &info) <= 0 || info.si_signo == SIGCHLD)
			continue;
		*interrupted = true;
		if (info.si_signo == SIGNAL_RECORDER_FAILED)
			stop_unrecorded();
		else if (info.si_code != SI_KERNEL || info.si_signo == SIGHUP)
			kill(client, info.si_signo);
	}
	return status;
}

/* A guest may outlive the command, as with QEMU's -daemonize. A signal stops it; another leaves it. */
static void wait_for_guests(struct recorder *recorder, const sigset_t *signals, bool interrupted)
{
	const struct timespec period = { .tv_nsec = GUESTS_POLL_MS * NS_PER_MS };
	int ignored;

	for (unsigned int round = 0; recorder_has_guests(recorder); round++) {
		int signal;

		if (round == 1 && interrupted)
			clients_signal(SIGTERM);
		else if (round == 1)
			message("the command has ended, and its guest is recorded until that ends too");
		signal = sigtimedwait(signals, NULL, &period);
		reap(0, &ignored);
		if (signal < 0 || signal == SIGCHLD)
			continue;
		if (interrupted)
			return;
		interrupted = true;
		clients_signal(SIGTERM);
	}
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
	enum recorder_result result;
	bool interrupted = false;
	struct recorder *recorder;
	int status;
	pid_t pid;

	block_stop_signals(&signals, &before);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGPIPE); /* the lab's, when the reader of the output has gone */
	sigprocmask(SIG_BLOCK, &signals, NULL);

	job->trace.recorder.catch_crash = true;
	job->trace.recorder.stop_signal = SIGNAL_RECORDER_FAILED;
	recorder = recorder_start(&job->trace.recorder);
	if (!recorder)
		return STATUS_ERROR;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid = client_start(&client);
	status = pid < 0 ? STATUS_ERROR : wait_for_client(pid, &signals, &interrupted);
	wait_for_guests(recorder, &signals, interrupted);
	result = recorder_finish(recorder, pid < 0 ? OUTCOME_ERROR : OUTCOME_COMMAND_ENDED);
	job->recorded = result == RECORDER_WHOLE;
	return result == RECORDER_FAILED ? STATUS_ERROR : status;
}

static int run_in_lab(struct job *job, const char *const *with, const char *const *outputs)
{
	static char *const start[] = { "ptvisor", "record", "--native", "--quiet" };
	const struct lab_options lab = {
		.memory = LAB_MEMORY_MAX,
		.deadline_ms = LAB_UNTIMED_MS,
		.program = job->argv[0],
		.with = with,
		.outputs = outputs,
	};
	char *argv[ARRAY_SIZE(start) + TRACE_MAX_WORDS + job->argc + 2];
	char **next = mempcpy(argv, start, sizeof(start));

	next += trace_flags_spell(&job->trace, next);
	*next++ = "--";
	memcpy(next, job->argv, (job->argc + 1) * sizeof(*argv));
	return record_in_lab(lab, argv, &job->trace.recorder, job->quiet ? NULL : job->obstacle,
			     &job->recorded);
}

static int relaunch(struct job *job)
{
	char **with = NULL, **outputs = NULL;
	int status = STATUS_ERROR;

	if (!named_files_find(&job->files, job->argv)) {
		with = strings_to_vector(&job->files.present);
		outputs = strings_to_vector(&job->files.absent);
		if (with && outputs)
			status = run_in_lab(job, (const char *const *)with,
					    (const char *const *)outputs);
		else
			message("out of memory");
	}
	free(with);
	free(outputs);
	return status;
}

static int record(struct job *job)
{
	enum venue venue;
	int status;

	if ((is_qemu(job->argv[0]) && qemu_check_flags(job->argv)) ||
	    trace_flags_resolve(&job->trace))
		return STATUS_ERROR;

	venue = venue_choose(PTV_VM_DEVICE, job->native, &job->obstacle);
	if (venue == VENUE_NONE)
		return STATUS_ERROR;
	status = venue == VENUE_HERE ? record_here(job) : relaunch(job);
	if (job->recorded && !job->quiet)
		point_to_recording(&job->trace.recorder);
	return status;
}

int cmd_record(int argc, char **argv)
{
	struct job job = {};
	int status = STATUS_ERROR;

	if (!parse(&job, argc, argv))
		status = job.help ? STATUS_OK : record(&job);
	free(job.files.present.bytes);
	free(job.files.absent.bytes);
	return status;
}
