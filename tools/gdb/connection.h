/* SPDX-License-Identifier: GPL-2.0-only */
/* Packets to and from gdb, over a reliable stream. The caller ignores SIGPIPE. */
#ifndef TOOLS_GDB_CONNECTION_H
#define TOOLS_GDB_CONNECTION_H

#include <stdio.h>

#include "gdb/packet.h"

struct connection {
	int input, output;
	int cancel; /* input on it ends every wait as if gdb had gone; or -1 */
	bool unacknowledged; /* gdb has turned acknowledgements off */

	char received[BUFSIZ];
	size_t next, end;
	struct packet_parser parser;
};

/* The next packet, valid until the next call, or NULL if gdb has gone. */
const char *connection_receive(struct connection *connection);

/* Whether gdb sent more behind the last packet. While the guest is to run, that is a Ctrl-C. */
bool connection_has_more(const struct connection *connection);

/* The text has none of "$#}*". If gdb has gone, the next connection_receive() tells. */
void connection_send(struct connection *connection, const char *text, size_t size);

/* Writes bytes as a packet holds them. */
void put_hex(FILE *out, const void *bytes, size_t size);

#endif
