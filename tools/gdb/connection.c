// SPDX-License-Identifier: GPL-2.0-only
#include "gdb/connection.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/digits.h"

static bool await(const struct connection *connection, int fd, short events)
{
	struct pollfd waits[] = {
		{ .fd = fd, .events = events },
		{ .fd = connection->cancel, .events = POLLIN },
	};

	return TEMP_FAILURE_RETRY(poll(waits, 2, -1)) > 0 && !waits[1].revents;
}

static void send_raw(const struct connection *connection, const char *bytes, size_t size)
{
	while (size && await(connection, connection->output, POLLOUT)) {
		ssize_t written = write(connection->output, bytes, MIN(size, PIPE_BUF));

		if (written < 0)
			return;
		bytes += written;
		size -= written;
	}
}

void connection_send(struct connection *connection, const char *text, size_t size)
{
	char *packet;
	int length = asprintf(&packet, "$%.*s#%02x", (int)size, text, packet_checksum(text, size));

	if (length < 0)
		return;
	send_raw(connection, packet, length);
	free(packet);
}

static bool refill(struct connection *connection)
{
	ssize_t got = 0;

	if (await(connection, connection->input, POLLIN))
		got = read(connection->input, connection->received, sizeof(connection->received));
	connection->next = 0;
	connection->end = MAX(got, 0);
	return got > 0;
}

bool connection_has_more(const struct connection *connection)
{
	return connection->next < connection->end;
}

const char *connection_receive(struct connection *connection)
{
	static const char too_long[] = "E.the packet is too long";

	while (connection_has_more(connection) || refill(connection)) {
		enum packet_event event =
			packet_feed(&connection->parser, connection->received[connection->next++]);

		if (event != PACKET_INCOMPLETE && !connection->unacknowledged)
			send_raw(connection, event == PACKET_CORRUPT ? "-" : "+", 1);
		if (event == PACKET_TOO_LONG)
			connection_send(connection, too_long, strlen(too_long));
		if (event == PACKET_COMPLETE)
			return connection->parser.text;
	}
	return NULL;
}

void put_hex(FILE *out, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char digits[2] = { '0' };

		digits_hex(digits + sizeof(digits), ((const uint8_t *)bytes)[i]);
		fwrite_unlocked(digits, 1, sizeof(digits), out);
	}
}
