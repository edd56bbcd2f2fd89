/* SPDX-License-Identifier: GPL-2.0-only */
/* Who is at the other end of a TCP connection within this machine. */
#ifndef TOOLS_LAB_LINK_PEER_H
#define TOOLS_LAB_LINK_PEER_H

#include <sys/types.h>

/*
 * For a socket that was accepted on an IPv4 loopback address. Returns 1 with the user in *uid, 0 if
 * no process holds the other end any more, or -1 with errno.
 */
int peer_user(int socket, uid_t *uid);

#endif
