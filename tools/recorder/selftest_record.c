// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/selftest_record.h"

#include <cpuid.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/message.h"
#include "common/path.h"

#define PASSED "passed"
#define FAILED "failed"

struct word {
	char text[64];
};

/* Empty if there is none. */
static struct word first_word(const char *path)
{
	FILE *file = fopen(path, "re");
	struct word word = {};

	if (file && fscanf(file, "%63[^/ \n]", word.text) != 1)
		word.text[0] = 0;
	if (file)
		fclose(file);
	return word;
}

/* Not every kernel has it in sysfs. */
static unsigned int microcode(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	unsigned int revision = 0;
	char line[128];

	while (file && fgets(line, sizeof(line), file) && *line != '\n')
		if (!strncmp(line, "microcode", strlen("microcode")) && strchr(line, ':'))
			revision = strtoul(strchr(line, ':') + 1, NULL, 0);
	if (file)
		fclose(file);
	return revision;
}

/* sudo may pass on its caller's variables. Root makes no folder in that user's cache. */
static bool may_use(const char *folder)
{
	struct stat status;

	return folder && *folder && (stat(folder, &status) || status.st_uid == geteuid());
}

static int name_record(char path[PATH_MAX])
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	unsigned int signature, ebx, ecx, edx;
	struct utsname kernel;

	if (!may_use(cache) && !may_use(home)) {
		const struct passwd *user = getpwuid(geteuid());

		if (!user)
			return -1;
		home = user->pw_dir;
	}
	__cpuid(1, signature, ebx, ecx, edx);
	uname(&kernel);
	return path_format(path, "%s%s/ptvisor/selftest/%x_%x_%s_%s_%s",
			   may_use(cache) ? cache : home, may_use(cache) ? "" : "/.cache",
			   signature, microcode(), kernel.release,
			   first_word("/sys/module/ptvisor/version").text,
			   first_word("/sys/module/ptvisor/srcversion").text);
}

enum selftest_record selftest_record_read(void)
{
	char path[PATH_MAX];
	struct word word;

	if (name_record(path))
		return RECORD_NONE;
	word = first_word(path);
	if (!strcmp(word.text, PASSED))
		return RECORD_PASSED;
	return strcmp(word.text, FAILED) ? RECORD_NONE : RECORD_FAILED;
}

static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		mkdir(path, 0755);
		*slash = '/';
	}
}

void selftest_record_write(bool passed)
{
	char path[PATH_MAX];
	int fd;

	if (name_record(path)) {
		message("cannot remember the self-test's result: set HOME or XDG_CACHE_HOME");
		return;
	}
	make_parents(path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
	if (fd < 0 || dprintf(fd, "%s\n", passed ? PASSED : FAILED) < 0)
		message("cannot remember the self-test's result in %s: %m", path);
	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}
