// SPDX-License-Identifier: GPL-2.0-only
#include "common/program_output.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/message.h"

int output_read(char *const argv[], struct strings *lines)
{
	posix_spawn_file_actions_t actions;
	char line[2 * PATH_MAX];
	int ends[2], error;
	FILE *output;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return fail("cannot run %s: %m", argv[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawn(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	output = error ? NULL : fdopen(ends[0], "r");
	if (!output) {
		close(ends[0]);
		return fail("cannot run %s: %s", argv[0], strerror(error ?: errno));
	}

	while (!error && fgets(line, sizeof(line), output))
		error = strings_add(lines, "%.*s", (int)strcspn(line, "\n"), line);
	fclose(output);
	waitpid(pid, NULL, 0);
	return error;
}
