// SPDX-License-Identifier: GPL-2.0-only
#include "record/venue.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/lab.h"

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+.,/:@-"

enum venue venue_choose(const char *device, bool native, bool quiet)
{
	int fd = open(device, O_RDWR | O_CLOEXEC);
	const char *reason;

	if (fd >= 0) {
		close(fd);
		return VENUE_HERE;
	}
	reason = errno == ENOENT ? "the module is not loaded" : strerror(errno);
	if (native || lab_inside()) {
		message("cannot open %s: %s; 'ptvisor doctor' has the remedy", device, reason);
		return VENUE_NONE;
	}
	if (!quiet)
		message("running in the lab, an emulated Intel machine (%s: %s)", device, reason);
	return VENUE_LAB;
}

/* The commands are for pasting, so a name that a shell would not take as it is stays out. */
void point_to_recording(const struct recorder_options *recording)
{
	const char *folder = recording->folder;
	const char *word = folder[0] == '-' || folder[strspn(folder, SHELL_SAFE)] ? "REC" : folder;

	if (recording->flow)
		message("recorded in %s; next: 'ptvisor log %s' or 'ptvisor flow %s'", folder, word,
			word);
	else
		message("recorded in %s; next: 'ptvisor log %s'", folder, word);
}
