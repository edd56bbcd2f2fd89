// SPDX-License-Identifier: GPL-2.0-only
#include "shell.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

void shell(const char *format, ...)
{
	char line[1024];
	char *argv[] = { "bash", "-o", "pipefail", "-ec", line, NULL };
	va_list args;
	int length, status;
	pid_t child;

	va_start(args, format);
	length = vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	assert_in_range(length, 1, sizeof(line) - 1);
	assert_int_equal(posix_spawnp(&child, argv[0], NULL, NULL, argv, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (status)
		fail_msg("'%s' failed", line);
}
