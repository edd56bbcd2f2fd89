// SPDX-License-Identifier: GPL-2.0-only
#include "lab/script.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/message.h"
#include "common/progress.h"
#include "lab/signals.h"

#define POLL_MS 100
#define LINE_BYTES 1024

struct script {
	pid_t pid; /* also that of its process group */
	int output; /* a file */
	int errors; /* a pipe, which ends when the last process of the group has */
	int signal; /* the one that interrupted it, or 0 */
	size_t length;
	char line[LINE_BYTES];
};

/* Returns an errno. The group is its own, so that one signal reaches all of a build. */
static int spawn(struct script *script, const char *const argv[], int errors)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int error;

	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, script->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	error = posix_spawn(&script->pid, argv[0], &actions, &attributes, (char *const *)argv,
			    environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static int start(struct script *script, const char *const argv[])
{
	int ends[2];

	if (script->output < 0 || pipe2(ends, O_CLOEXEC))
		return fail("cannot run %s: %m", argv[0]);
	script->errors = ends[0];
	errno = spawn(script, argv, ends[1]);
	close(ends[1]);
	return errno ? fail("cannot run %s: %m", argv[0]) : 0;
}

/* Returns false at the end. What a script says as it is ended is of no interest. */
static bool pass_errors_on(struct script *script)
{
	char bytes[LINE_BYTES];
	ssize_t got = read(script->errors, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < got && !script->signal; i++) {
		if (bytes[i] == '\n') {
			message("%.*s", (int)script->length, script->line);
			script->length = 0;
		} else if (script->length < sizeof(script->line)) {
			script->line[script->length++] = bytes[i];
		}
	}
	return got > 0;
}

static void attend(struct script *script, const struct signals *signals)
{
	struct pollfd errors = { .fd = script->errors, .events = POLLIN };

	while (poll(&errors, 1, POLL_MS) <= 0 || pass_errors_on(script)) {
		int signal = signals_take(signals);

		if (signal) {
			killpg(script->pid, script->signal ? SIGKILL : SIGTERM);
			script->signal = signal;
		}
		progress_tick();
	}
}

static int finish(const struct script *script, const char *what, char answer[PATH_MAX])
{
	int how = 0;

	waitpid(script->pid, &how, 0);
	if (script->signal)
		return STATUS_SIGNALLED + script->signal;
	if (how) {
		message("%s failed", what);
		return STATUS_ERROR;
	}
	if (answer) {
		ssize_t got = pread(script->output, answer, PATH_MAX - 1, 0);

		answer[got > 0 ? got : 0] = '\0';
	}
	return 0;
}

int script_run(const char *what, const char *const argv[], char answer[PATH_MAX])
{
	struct script script = { .output = memfd_create("answer", MFD_CLOEXEC), .errors = -1 };
	int status = STATUS_ERROR;
	struct signals signals;

	if (!signals_catch(&signals) && !start(&script, argv)) {
		progress_begin_timed(what);
		attend(&script, &signals);
		progress_end();
		status = finish(&script, what, answer);
	}
	signals_release(&signals);
	close(script.errors);
	close(script.output);
	return status;
}
