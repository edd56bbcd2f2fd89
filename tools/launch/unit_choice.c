// SPDX-License-Identifier: GPL-2.0-only
#include "launch/unit_choice.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fork.h"
#include "common/message.h"
#include "recorder/control.h"
#include "recorder/selftest_record.h"

/* Gives no message: the recorder will come to the same fault. */
static bool hardware_takes(struct ptv_flow_config config)
{
	int control = open(PTV_CONTROL_DEVICE, O_RDWR | O_CLOEXEC);
	bool takes;

	if (control < 0)
		return false;
	config.unit = PTV_UNIT_HARDWARE;
	config.buffer_bytes = PTV_FLOW_DEFAULT_BYTES;
	takes = !control_hardware_obstacle(control) && !ioctl(control, PTV_FLOW_SETUP, &config);
	close(control);
	return takes;
}

/* Standard output is the guest's. */
static bool selftest_passes(void)
{
	pid_t child;
	int status;

	message("testing this machine's Intel PT before its first use");
	child = fork_waitable();
	if (!child) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execl("/proc/self/exe", "ptvisor", "selftest", NULL);
		message("cannot start the self-test: %m");
		_exit(1);
	}
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) > 0 && !status)
		return true;
	message("the hardware unit is not used by default until 'ptvisor selftest' passes");
	return false;
}

static bool hardware_is_proven(void)
{
	enum selftest_record record = selftest_record_read();

	return record == RECORD_NONE ? selftest_passes() : record == RECORD_PASSED;
}

void unit_choose(struct recorder_options *options)
{
	struct ptv_flow_config *config = &options->flow_config;

	if (config->unit != PTV_UNIT_BEST || !(options->flow || options->flow_with_hardware))
		return;
	if (hardware_takes(*config) && hardware_is_proven()) {
		config->unit = PTV_UNIT_HARDWARE;
		return;
	}
	config->unit = PTV_UNIT_SOFTWARE;
	options->flow_with_hardware = false;
}
