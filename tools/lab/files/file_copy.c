// SPDX-License-Identifier: GPL-2.0-only
#include "lab/files/file_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/progress.h"

#define BLOCK_BYTES 4096
#define CHUNK_BYTES (64 * BLOCK_BYTES)

enum block_action {
	BLOCK_KEEP,
	BLOCK_PUNCH,
	BLOCK_WRITE,
};

struct chunk {
	char wanted[CHUNK_BYTES], present[CHUNK_BYTES];
	off_t offset;
	size_t size;
};

/* The end of a file counts as the end of the copy. */
static off_t next_data(int fd, off_t offset, off_t size)
{
	off_t found = lseek(fd, offset, SEEK_DATA);

	if (found < 0)
		return errno == ENXIO ? size : offset;
	return MIN(found, size);
}

/* A file has zeros past its end. */
static int read_chunk(int fd, char *bytes, const struct chunk *chunk)
{
	ssize_t got = pread(fd, bytes, chunk->size, chunk->offset);

	if (got >= 0)
		memset(bytes + got, 0, chunk->size - got);
	return got < 0 ? -1 : 0;
}

static enum block_action action_at(const struct chunk *chunk, size_t at)
{
	static const char zeros[BLOCK_BYTES];
	size_t size = MIN(BLOCK_BYTES, chunk->size - at);

	if (!memcmp(chunk->wanted + at, chunk->present + at, size))
		return BLOCK_KEEP;
	return memcmp(chunk->wanted + at, zeros, size) ? BLOCK_WRITE : BLOCK_PUNCH;
}

static int act(int to, enum block_action action, const struct chunk *chunk, size_t at, size_t end)
{
	if (action == BLOCK_KEEP ||
	    (action == BLOCK_PUNCH && !fallocate(to, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
						 chunk->offset + (off_t)at, (off_t)(end - at))))
		return 0;
	while (at < end) {
		ssize_t done = pwrite(to, chunk->wanted + at, end - at, chunk->offset + (off_t)at);

		if (done < 0)
			return -1;
		at += done;
	}
	return 0;
}

static int copy_chunk(int to, int from, struct chunk *chunk)
{
	if (read_chunk(from, chunk->wanted, chunk) || read_chunk(to, chunk->present, chunk))
		return -1;
	for (size_t at = 0, end; at < chunk->size; at = end) {
		enum block_action action = action_at(chunk, at);

		for (end = at + BLOCK_BYTES; end < chunk->size && action_at(chunk, end) == action;)
			end += BLOCK_BYTES;
		if (act(to, action, chunk, at, MIN(end, chunk->size)))
			return -1;
	}
	return 0;
}

int file_copy(int to, int from, off_t size)
{
	static struct chunk chunk;

	for (off_t at = 0; at < size; at = chunk.offset + (off_t)chunk.size) {
		at = MIN(next_data(from, at, size), next_data(to, at, size));
		chunk.offset = at - at % BLOCK_BYTES;
		chunk.size = MIN(CHUNK_BYTES, size - chunk.offset);
		if (copy_chunk(to, from, &chunk))
			return -1;
		progress_tick();
	}
	return ftruncate(to, size);
}

int file_copy_reserve(int to, int from, off_t size)
{
	for (off_t at = 0, end; (at = next_data(from, at, size)) < size; at = end) {
		end = lseek(from, at, SEEK_HOLE);
		if (end < 0 || fallocate(to, FALLOC_FL_KEEP_SIZE, at, end - at))
			return errno == EOPNOTSUPP ? 0 : -1;
	}
	return 0;
}
