// SPDX-License-Identifier: GPL-2.0-only
#include "gdb/port.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/link/channel.h"

int gdb_port_open(unsigned int *port)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) }, {} };
	socklen_t size = sizeof(address);
	const int on = 1;
	int fd;

	if (channel_is_inherited())
		return CHANNEL_FD;
	fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return fail("cannot make a socket for gdb: %m");
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, &address, sizeof(address)) || getsockname(fd, &address, &size)) {
		message("cannot take port %u of 127.0.0.1 for gdb: %m", *port);
		close(fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

int gdb_port_accept(int socket, unsigned int port, int cancel, int *peer)
{
	struct pollfd waits[] = {
		{ .fd = socket, .events = POLLIN },
		{ .fd = cancel, .events = POLLIN },
	};
	bool inherited = channel_is_inherited();

	if (inherited ? channel_announce() : channel_listen(socket))
		return -1;
	message("waiting for gdb: target remote 127.0.0.1:%u", port);
	do {
		if (TEMP_FAILURE_RETRY(poll(waits, 2, -1)) < 0)
			return fail("cannot wait for gdb: %m");
		if (waits[1].revents)
			return 0;
		*peer = inherited ? dup(socket) : channel_accept(socket);
	} while (*peer < 0 && errno == EAGAIN);
	return *peer < 0 ? fail("cannot accept gdb's connection: %m") : 1;
}
