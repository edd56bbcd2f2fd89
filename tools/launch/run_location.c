// SPDX-License-Identifier: GPL-2.0-only
#include "launch/run_location.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "common/stop_signals.h"
#include "recording/destination.h"

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+.,/:@-"

enum run_location run_location_choose(const char *device, bool native, const char **obstacle)
{
	int fd = open(device, O_RDWR | O_CLOEXEC);

	if (fd >= 0) {
		close(fd);
		return RUN_HERE;
	}
	*obstacle = errno == ENOENT ? "the module is not loaded" : strerror(errno);
	if (native || lab_inside()) {
		message("cannot open %s: %s; 'ptvisor doctor' has the remedy", device, *obstacle);
		return RUN_NOWHERE;
	}
	return RUN_IN_LAB;
}

int record_in_lab(struct lab_options lab, char *const argv[],
		  const struct recorder_options *options, const char *obstacle, bool *recorded)
{
	struct destination destination;
	sigset_t signals, before;
	int status = STATUS_ERROR;

	/*
	 * A stop signal that comes before the lab starts is left for it, so that the draft is still
	 * removed.
	 */
	block_stop_signals(&signals, &before);
	signal(SIGXFSZ, SIG_IGN);
	lab.recording = &destination;
	lab.without_kvm = true;
	if (!destination_open(&destination, options->folder) &&
	    !recorder_add_symbols(&destination.folder, options)) {
		if (obstacle)
			message("running in the lab, an emulated Intel machine (" PTV_VM_DEVICE
				": %s)",
				obstacle);
		status = lab_run(&lab, argv);
	}
	*recorded = destination.published;
	destination_close(&destination);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return status;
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
