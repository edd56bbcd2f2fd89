// SPDX-License-Identifier: GPL-2.0-only
#include "lab/link/link.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"

static int image_read(const struct disk *disk, uint32_t sector, void *data, unsigned int count)
{
	ssize_t size = (ssize_t)count * SECTOR_SIZE;

	if (pread(disk->fd, data, size, (off_t)sector * SECTOR_SIZE) != size)
		return fail("cannot read the lab's disk: %m");
	return 0;
}

static int image_write(const struct disk *disk, uint32_t sector, const void *data,
		       unsigned int count)
{
	ssize_t size = (ssize_t)count * SECTOR_SIZE;

	if (pwrite(disk->fd, data, size, (off_t)sector * SECTOR_SIZE) != size)
		return fail("cannot write the lab's disk: %m");
	return 0;
}

struct disk disk_from_image(int fd)
{
	return (struct disk){ .read = image_read, .write = image_write, .fd = fd };
}

static uint32_t status_sector(enum link_end end)
{
	return end * LINK_HALF_SECTORS;
}

static uint32_t frame_sector(enum link_end end, uint8_t counter)
{
	return status_sector(end) + 1 + counter % LINK_FRAMES * FRAME_SECTORS;
}

static unsigned int frame_sectors(const struct frame *frame)
{
	return howmany(FRAME_HEADER_SIZE + frame->length, SECTOR_SIZE);
}

static enum link_end other_end(const struct link *link)
{
	return link->end == LINK_HOST ? LINK_LAB : LINK_HOST;
}

static int publish(struct link *link)
{
	return link->disk.write(&link->disk, status_sector(link->end), &link->own, 1);
}

int link_poll(struct link *link)
{
	return link->disk.read(&link->disk, status_sector(other_end(link)), &link->peer, 1);
}

bool link_has_room(const struct link *link)
{
	return (uint8_t)(link->own.sent - link->peer.taken) < LINK_FRAMES;
}

int link_send(struct link *link, const struct frame *frame)
{
	uint32_t sector = frame_sector(link->end, link->own.sent);

	if (link->disk.write(&link->disk, sector, frame, frame_sectors(frame)))
		return -1;
	link->own.sent++;
	return publish(link);
}

int link_send_signal(struct link *link, int signal)
{
	link->own.signal = signal;
	return publish(link);
}

int link_peek(struct link *link)
{
	uint32_t sector = frame_sector(other_end(link), link->own.taken);
	unsigned int rest;

	if (link->holding)
		return 1;
	if (link->own.taken == link->peer.sent)
		return 0;

	if (link->disk.read(&link->disk, sector, &link->in, 1))
		return -1;
	if (link->in.length > FRAME_DATA_MAX)
		return fail("the lab's disk holds a damaged frame");
	rest = frame_sectors(&link->in) - 1;
	if (rest && link->disk.read(&link->disk, sector + 1, (char *)&link->in + SECTOR_SIZE, rest))
		return -1;

	link->holding = true;
	link->delivered = 0;
	return 1;
}

int link_take(struct link *link)
{
	link->holding = false;
	link->own.taken++;
	return publish(link);
}

int link_deliver(struct link *link, int fd)
{
	struct pollfd out = { .fd = fd, .events = POLLOUT };

	while (link->delivered < link->in.length) {
		/* POLLOUT promises room for no more. O_NONBLOCK would affect other processes. */
		size_t size = MIN(link->in.length - link->delivered, PIPE_BUF);
		ssize_t written;

		if (poll(&out, 1, 0) <= 0)
			return 0;
		written = write(fd, link->in.data + link->delivered, size);
		if (written < 0)
			return errno == EINTR || errno == EAGAIN ? 0 : -1;
		link->delivered += written;
	}
	return 1;
}
