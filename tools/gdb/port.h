/* SPDX-License-Identifier: GPL-2.0-only */
/* Where gdb reaches a live guest: a TCP port on the loopback address, or the lab's channel. */
#ifndef TOOLS_GDB_PORT_H
#define TOOLS_GDB_PORT_H

/*
 * Returns a socket that is bound but does not listen yet, or -1 after a message. A port of 0
 * becomes a free one. In a lab that has a channel, the host holds the port, and this is the channel.
 */
int gdb_port_open(unsigned int *port);

/*
 * Says where it waits, and waits for one gdb of this user or of root. Returns 1 with the connection
 * in *peer, 0 if input came on cancel first, or -1 after a message.
 */
int gdb_port_accept(int socket, unsigned int port, int cancel, int *peer);

#endif
