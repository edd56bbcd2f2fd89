/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A link between the host and the lab's init: a ring of frames each way, on a disk.
 *
 * Bochs paces its serial ports by emulated time, but passes a disk sector straight to a file.
 * Each end writes its own half of the disk only, and polls the other half.
 */
#ifndef TOOLS_LAB_LINK_LINK_H
#define TOOLS_LAB_LINK_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SECTOR_SIZE 512
#define FRAME_SECTORS 128
#define FRAME_HEADER_SIZE 8
#define FRAME_DATA_MAX (FRAME_SECTORS * SECTOR_SIZE - FRAME_HEADER_SIZE)
#define LINK_FRAMES 128 /* divides 256, where the counters wrap */
#define LINK_HALF_SECTORS (1 + LINK_FRAMES * FRAME_SECTORS)

/* Each has a disk of its own, so that a stream whose reader waits holds up no file. */
enum link_kind {
	LINK_STREAMS,
	LINK_FILES,
	LINK_KINDS
};

enum frame_type {
	FRAME_STDIN, /* an empty one is the end of the input */
	FRAME_STARTED,
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_FUSE, /* on LINK_FILES: a request of the lab's kernel, or its answer */
	FRAME_CHANNEL, /* either way; an empty one from the host is the end */
	FRAME_EXIT, /* the last frame; value is the exit status */
};

struct frame {
	uint16_t type;
	uint16_t value;
	uint32_t length;
	_Alignas(uint64_t) char data[FRAME_DATA_MAX];
};

/* The first sector of a half. Its fields are bytes, so that none is ever read half written. */
struct link_status {
	uint8_t sent;
	uint8_t taken;
	uint8_t signal; /* for the command; kept out of the ring, where it would wait behind input */
	uint8_t unused[SECTOR_SIZE - 3];
};

/* Both return 0, or -1 after a message. */
struct disk {
	int (*read)(const struct disk *disk, uint32_t sector, void *data, unsigned int count);
	int (*write)(const struct disk *disk, uint32_t sector, const void *data,
		     unsigned int count);
	int fd; /* the image, on the host */
	uint16_t port; /* the first of the controller's, in the lab */
};

enum link_end {
	LINK_HOST,
	LINK_LAB
};

/* Starts as zeros, like the disk, but for the first two fields. */
struct link {
	struct disk disk;
	enum link_end end;
	struct link_status own, peer;
	struct frame in;
	bool holding; /* "in" is valid */
	size_t delivered; /* bytes of it that link_deliver() has written */
};

/* The host's view of the disk. */
struct disk disk_from_image(int fd);

/* Functions that return an int give -1 after a message, unless they say otherwise. */

/* Reads the other end's status. The functions below know only what this has seen. */
int link_poll(struct link *link);

bool link_has_room(const struct link *link);

/* There must be room. */
int link_send(struct link *link, const struct frame *frame);

int link_send_signal(struct link *link, int signal);

/* Returns 1 if link->in is the next frame, which it stays until link_take(), or 0 if none waits. */
int link_peek(struct link *link);

int link_take(struct link *link);

/*
 * Writes as much of link->in to fd as goes without blocking. Returns 1 once all is written, 0 if
 * fd is full, or -1 with errno and no message.
 */
int link_deliver(struct link *link, int fd);

#endif
