// SPDX-License-Identifier: GPL-2.0-only
#include "lab/init/forwarder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/in_lab.h"
#include "common/message.h"
#include "lab/init/ata.h"

struct forwarder {
	int device;
	struct link host;
	struct frame request;
	unsigned int unanswered;
};

/* FORGET and INTERRUPT stay in the lab: the host keeps every node, and answers at once. */
static bool needs_answer(const struct frame *request)
{
	uint32_t opcode = ((const struct fuse_in_header *)request->data)->opcode;

	return opcode != FUSE_FORGET && opcode != FUSE_BATCH_FORGET && opcode != FUSE_INTERRUPT;
}

static int pass_requests(struct forwarder *forwarder)
{
	while (forwarder->unanswered < LINK_FRAMES / 2) {
		ssize_t size = read(forwarder->device, forwarder->request.data, FRAME_DATA_MAX);

		if (size < 0)
			return errno == EAGAIN ? 0 : fail("cannot read /dev/fuse: %m");
		forwarder->request.length = size;
		if (!needs_answer(&forwarder->request))
			continue;
		if (link_send(&forwarder->host, &forwarder->request))
			return -1;
		forwarder->unanswered++;
	}
	return 0;
}

static int pass_answers(struct forwarder *forwarder)
{
	struct link *host = &forwarder->host;
	int result;

	if (link_poll(host))
		return -1;
	while ((result = link_peek(host)) > 0) {
		/* The process that asked may have been killed. */
		if (write(forwarder->device, host->in.data, host->in.length) < 0 && errno != ENOENT)
			return fail("cannot write /dev/fuse: %m");
		if (link_take(host))
			return -1;
		forwarder->unanswered--;
	}
	return result;
}

/* It does not sleep for the host: in an idle lab, hours of a guest's time would pass meanwhile. */
static void *forward(void *argument)
{
	struct forwarder *forwarder = argument;
	struct pollfd device = { .fd = forwarder->device, .events = POLLIN };

	while (!pass_requests(forwarder) && !(forwarder->unanswered && pass_answers(forwarder))) {
		if (forwarder->unanswered)
			sched_yield();
		else
			poll(&device, 1, -1);
	}
	exit(STATUS_ERROR);
}

int forwarder_mount(const char *path)
{
	static struct forwarder forwarder = { .host.end = LINK_LAB, .request.type = FRAME_FUSE };
	char options[128];
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	if (ata_open(&forwarder.host.disk, LINK_FILES))
		return -1;
	forwarder.device = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other,default_permissions",
		 forwarder.device, S_IFDIR);
	if (forwarder.device < 0 || mount(LAB_FILE_SYSTEM, path, "fuse", MS_NOATIME, options))
		return fail("cannot mount the host's files: %m");

	/* SIGCHLD is for the other thread. */
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	errno = pthread_create(&thread, &attributes, forward, &forwarder);
	return errno ? fail("cannot start a thread: %m") : 0;
}
