// SPDX-License-Identifier: GPL-2.0-only
#include "lab/link/channel.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/in_lab.h"
#include "common/message.h"
#include "lab/link/job.h"
#include "lab/link/peer.h"

#define REFUSALS_SHOWN 10 /* so that a stranger cannot fill the terminal */

bool channel_is_inherited(void)
{
	return lab_inside() && !access(JOB_CHANNEL, F_OK);
}

int channel_announce(void)
{
	return write(CHANNEL_FD, "", 1) == 1 ? 0 : fail("cannot reach the lab's host: %m");
}

int channel_listen(int socket)
{
	return listen(socket, SOMAXCONN) ? fail("cannot listen on the port: %m") : 0;
}

/* Under sudo, the run belongs to the user who called it. */
static bool may_connect(uid_t uid)
{
	const char *caller = geteuid() ? NULL : getenv("SUDO_UID");

	return !uid || uid == geteuid() || (caller && uid == strtoul(caller, NULL, 10));
}

/* Returns 1 if the peer is to be served, 0 after a message if not, or -1 with errno. */
static int admit(int peer)
{
	static unsigned int refusals;
	const char *ending;
	uid_t uid;
	int known = peer_user(peer, &uid);

	if (known < 0)
		return -1;
	if (known && may_connect(uid))
		return 1;
	if (refusals == REFUSALS_SHOWN)
		return 0;
	ending = ++refusals == REFUSALS_SHOWN ? ", and more refusals are not shown" : "";
	if (known)
		message("refused a connection from user %u: the port is for you and root; still waiting%s",
			uid, ending);
	else
		message("refused a connection that was closed before its user was known; still waiting%s",
			ending);
	return 0;
}

int channel_accept(int socket)
{
	int peer = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
	const int on = 1;
	int admitted;

	if (peer < 0)
		return -1;
	admitted = admit(peer);
	if (admitted <= 0) {
		int error = admitted ? errno : EAGAIN;

		close(peer);
		errno = error;
		return -1;
	}
	setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	shutdown(socket, SHUT_RD);
	return peer;
}

int channel_fd(const struct channel *channel)
{
	if (channel->state == CHANNEL_LISTENING)
		return channel->socket;
	return channel->state == CHANNEL_CONNECTED ? channel->peer : -1;
}

int channel_read(struct channel *channel, struct link *link)
{
	static struct frame frame = { .type = FRAME_CHANNEL };
	ssize_t got;

	if (channel->state == CHANNEL_LISTENING) {
		channel->peer = channel_accept(channel->socket);
		if (channel->peer < 0)
			return errno == EAGAIN ? 0 : fail("cannot accept a connection: %m");
		channel->state = CHANNEL_CONNECTED;
		return 0;
	}
	got = TEMP_FAILURE_RETRY(read(channel->peer, frame.data, FRAME_DATA_MAX));
	if (got <= 0)
		channel_close(channel);
	frame.length = got > 0 ? got : 0;
	return link_send(link, &frame);
}

/* What a peer that has gone cannot take is dropped. channel_read() sees that it has. */
int channel_write(struct channel *channel, struct link *link)
{
	if (channel->state == CHANNEL_UNANNOUNCED) {
		channel->state = CHANNEL_LISTENING;
		return channel_listen(channel->socket) ?: 1;
	}
	return channel->state != CHANNEL_CONNECTED || link_deliver(link, channel->peer) != 0;
}

void channel_close(struct channel *channel)
{
	if (channel->state == CHANNEL_CONNECTED)
		close(channel->peer);
	channel->state = CHANNEL_CLOSED;
}
