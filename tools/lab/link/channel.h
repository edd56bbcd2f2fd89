/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lab has no network, but it can carry one TCP connection. The host accepts that, and the
 * command has its other end as a socket that it inherits. Nothing listens until the command is
 * ready, so a client that tries early is refused and does not time out.
 */
#ifndef TOOLS_LAB_LINK_CHANNEL_H
#define TOOLS_LAB_LINK_CHANNEL_H

#include "lab/link/link.h"

#define CHANNEL_FD 3

/* The host's end. It starts as CHANNEL_UNANNOUNCED, with a bound socket that stays the caller's. */
struct channel {
	enum {
		CHANNEL_CLOSED,
		CHANNEL_UNANNOUNCED,
		CHANNEL_LISTENING,
		CHANNEL_CONNECTED,
	} state;
	int socket, peer;
};

/* Functions that return an int give -1 after a message, unless they say otherwise. */

/* For the command. The second writes a first byte, which only tells the host to listen. */
bool channel_is_inherited(void);
int channel_announce(void);

int channel_listen(int socket);

/*
 * Takes one connection, of this user or of root, and refuses all later ones. -1 comes with errno.
 * That is EAGAIN if someone else was turned away: only then is there a message, and the socket
 * listens on.
 */
int channel_accept(int socket);

/* What to poll for input, or -1. */
int channel_fd(const struct channel *channel);

/* Once there is input. The link must have room. */
int channel_read(struct channel *channel, struct link *link);

/* Takes link->in. Returns 1 once that is dealt with, or 0 if the peer is full. */
int channel_write(struct channel *channel, struct link *link);

void channel_close(struct channel *channel);

#endif
