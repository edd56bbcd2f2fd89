// SPDX-License-Identifier: GPL-2.0-only
#include "common/path.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"

static bool is_top(const char *folder)
{
	return !strcmp(folder, "/");
}

bool path_within(const char *path, const char *folder)
{
	size_t length = is_top(folder) ? 0 : strlen(folder);

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

int path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length < PATH_MAX ? 0 : fail("this path is too long: %s", path);
}

int path_join(char joined[PATH_MAX], const char *folder, const char *name)
{
	return path_format(joined, "%s/%s", is_top(folder) ? "" : folder, name);
}

bool path_search(char found[PATH_MAX], const char *folders, const char *name)
{
	while (*folders) {
		int length = (int)strcspn(folders, ":");
		struct stat status;

		if (length &&
		    snprintf(found, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX &&
		    !stat(found, &status) && S_ISREG(status.st_mode) && !access(found, X_OK))
			return true;
		folders += length + (folders[length] == ':');
	}
	return false;
}
