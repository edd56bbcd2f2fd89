// SPDX-License-Identifier: GPL-2.0-only
/* The format is in the kernel's "initramfs buffer format". */
#include "lab/payload.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"
#include "common/progress.h"
#include "lab/path.h"

#define ROUTE_LINKS_MAX 40
#define LIMITS "the lab takes at most %llu MiB in %d files"
#define LIMIT_VALUES PAYLOAD_BYTES_MAX >> 20, PAYLOAD_FILES_MAX

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void pad(struct payload *payload)
{
	fwrite("\0\0\0", 1, -ftello(payload->file) & 3, payload->file);
}

static void put_header(struct payload *payload, const char *name, const struct stat *status)
{
	pad(payload);
	fprintf(payload->file, "070701%08x%08x%08x%08x%08x%08x%08x%032x%08zx%08x%s%c",
		payload->files, status->st_mode, 0, 0, 1, (uint32_t)status->st_mtime,
		(uint32_t)status->st_size, 0, strlen(name) + 1, 0, name, '\0');
	pad(payload);
}

/* Counts a file. Returns whether the total is still within the limits. */
static bool count(struct payload *payload, const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		payload->bytes += roundup(status->st_size, LAB_PAGE_SIZE);
	return ++payload->files <= PAYLOAD_FILES_MAX && payload->bytes <= PAYLOAD_BYTES_MAX;
}

/* Returns 1 if the entry's contents must follow, or 0 if it has gone in before. */
static int begin_entry(struct payload *payload, const char *path, const struct stat *status)
{
	char *key;

	if (tfind(path, &payload->paths, compare_paths))
		return 0;
	if (!count(payload, status))
		return fail("no room for %s: " LIMITS, path, LIMIT_VALUES);
	key = strdup(path);
	if (!key || !tsearch(key, &payload->paths, compare_paths)) {
		free(key);
		return fail("out of memory");
	}
	put_header(payload, path + 1, status);
	return 1;
}

static int add_entry(struct payload *payload, const char *path, mode_t mode, const void *data,
		     size_t size)
{
	struct stat status = { .st_mode = mode, .st_size = (off_t)size };
	int result = begin_entry(payload, path, &status);

	if (result > 0 && size)
		fwrite(data, 1, size, payload->file);
	return MIN(result, 0);
}

int payload_add_folder(struct payload *payload, const char *path)
{
	return add_entry(payload, path, S_IFDIR | 0755, NULL, 0);
}

int payload_add_data(struct payload *payload, const char *path, const void *data, size_t size)
{
	return add_entry(payload, path, S_IFREG | 0644, data, size);
}

static int copy_contents(struct payload *payload, FILE *in, off_t size, const char *source)
{
	char block[1 << 16];

	while (size) {
		size_t got = fread(block, 1, MIN((size_t)size, sizeof(block)), in);

		if (!got)
			return ferror(in) ? fail("cannot read %s: %m", source) :
					    fail("%s shrank while it was read", source);
		fwrite(block, 1, got, payload->file);
		size -= (off_t)got;
		progress_tick();
	}
	return 0;
}

int payload_add_copy(struct payload *payload, const char *path, const char *source)
{
	FILE *in = fopen(source, "re");
	struct stat status;
	int result;

	if (!in)
		return fail("cannot take %s into the lab: %m", source);
	fstat(fileno(in), &status);
	result = begin_entry(payload, path, &status);
	if (result > 0) {
		result = copy_contents(payload, in, status.st_size, source);
		if (!result && status.st_mode & S_IXUSR)
			result = strings_add(&payload->programs, "%s", source);
	}
	fclose(in);
	return result;
}

static int add_symlink(struct payload *payload, const char *path, char target[PATH_MAX])
{
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return fail("cannot read the link %s: %m", path);
	target[length] = '\0';
	return add_entry(payload, path, S_IFLNK | 0777, target, length);
}

/* What the lab keeps for itself. */
static bool is_reserved(const char *path)
{
	return path_within(path, "/dev") || path_within(path, "/proc") ||
	       path_within(path, "/sys") || path_within(path, "/lab") || !strcmp(path, "/init");
}

struct route {
	char *real; /* how far it has come, with no link in it */
	char rest[PATH_MAX]; /* what remains to be walked */
	unsigned int links;
};

static int follow_link(struct payload *payload, struct route *route, const char *link)
{
	char target[PATH_MAX], rest[PATH_MAX];

	if (++route->links > ROUTE_LINKS_MAX)
		return fail("%s: %s", link, strerror(ELOOP));
	if (add_symlink(payload, link, target) || path_join(rest, target, route->rest))
		return -1;
	if (target[0] == '/')
		route->real[1] = '\0';
	memcpy(route->rest, rest, PATH_MAX);
	return 0;
}

static int take_step(struct payload *payload, struct route *route, const char *name)
{
	char next[PATH_MAX];
	struct stat status;

	if (!*name || !strcmp(name, "."))
		return 0;
	if (!strcmp(name, "..")) {
		char *slash = strrchr(route->real, '/');

		slash[slash == route->real] = '\0';
		return 0;
	}
	if (path_join(next, route->real, name))
		return -1;
	if (is_reserved(next))
		return fail("the lab has its own %s, so nothing there can go in or come back",
			    next);

	if (lstat(next, &status)) {
		if (errno != ENOENT || *route->rest)
			return fail("cannot take %s into the lab: %m", next);
	} else if (S_ISLNK(status.st_mode)) {
		return follow_link(payload, route, next);
	} else if (S_ISDIR(status.st_mode) && add_entry(payload, next, status.st_mode, NULL, 0)) {
		return -1;
	}
	memcpy(route->real, next, PATH_MAX);
	return 0;
}

int payload_add_route(struct payload *payload, const char *path, char real[PATH_MAX])
{
	struct route route = { .real = real };

	if (path[0] == '/')
		memcpy(real, "/", sizeof("/"));
	else if (!getcwd(real, PATH_MAX))
		return fail("cannot find the current folder: %m");
	if (path_join(route.rest, real, path))
		return -1;

	memcpy(real, "/", sizeof("/"));
	while (*route.rest) {
		size_t length = strcspn(route.rest, "/");
		const char *rest = route.rest + length + strspn(route.rest + length, "/");
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "%.*s", (int)length, route.rest);
		memmove(route.rest, rest, strlen(rest) + 1);
		if (take_step(payload, &route, name))
			return -1;
	}
	return 0;
}

typedef int visitor(struct payload *payload, const FTSENT *entry);

/* Stops at the first visit that does not return 0, and returns the same. */
static int walk(struct payload *payload, const char *path, visitor *visit)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	const FTSENT *entry;
	int result = 0;

	if (!tree)
		return fail("cannot take %s into the lab: %m", path);
	while (!result && (entry = fts_read(tree)))
		if (entry->fts_info != FTS_DP)
			result = visit(payload, entry);
	fts_close(tree);
	return result;
}

static int visit_to_add(struct payload *payload, const FTSENT *entry)
{
	const char *path = entry->fts_path;
	int error = entry->fts_errno;
	char target[PATH_MAX];

	if (entry->fts_info == FTS_F && access(path, R_OK))
		error = errno;
	if (error) {
		if (entry->fts_level == FTS_ROOTLEVEL)
			return fail("cannot take %s into the lab: %s", path, strerror(error));
		message("%s stays out of the lab: %s", path, strerror(error));
		return 0;
	}

	switch (entry->fts_info) {
	case FTS_D:
		return add_entry(payload, path, entry->fts_statp->st_mode, NULL, 0);
	case FTS_F:
		return payload_add_copy(payload, path, path);
	case FTS_SL:
		return add_symlink(payload, path, target);
	default: /* a socket, a pipe or a device would lead nowhere */
		if (entry->fts_level == FTS_ROOTLEVEL)
			return fail("cannot take %s into the lab: it is not a file or a folder",
				    path);
		return 0;
	}
}

int payload_add_tree(struct payload *payload, const char *path)
{
	char real[PATH_MAX];

	if (payload_add_route(payload, path, real))
		return -1;
	return walk(payload, real, visit_to_add);
}

static int visit_to_count(struct payload *payload, const FTSENT *entry)
{
	return !entry->fts_errno && !count(payload, entry->fts_statp);
}

int payload_check_fit(const char *path, const char *remedy)
{
	struct payload tally = {};
	int result = walk(&tally, path, visit_to_count);

	return result > 0 ? fail("%s is too large: " LIMITS "; %s", path, LIMIT_VALUES, remedy) :
			    result;
}

void payload_close(struct payload *payload)
{
	put_header(payload, "TRAILER!!!", &(struct stat){});
	tdestroy(payload->paths, free);
	free(payload->programs.bytes);
}
