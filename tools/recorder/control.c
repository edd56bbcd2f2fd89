// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/message.h"

#define DRAIN_BYTES (256U << 10)

int control_open(void)
{
	int fd = open(PTV_CONTROL_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? fail("cannot open " PTV_CONTROL_DEVICE ": %m") : fd;
}

int control_call(int fd, unsigned long request, const char *name, void *argument)
{
	return TEMP_FAILURE_RETRY(ioctl(fd, request, argument)) < 0 ? fail("%s: %m", name) : 0;
}

const char *control_hardware_obstacle(int fd)
{
	struct ptv_flow_caps caps = { .unit = PTV_UNIT_HARDWARE };

	if (ioctl(fd, PTV_FLOW_CAPS, &caps))
		return "the module does not offer it";
	switch (caps.obstacle) {
	case PTV_OBSTACLE_NONE:
		return NULL;
	case PTV_OBSTACLE_NO_PT:
		return "this CPU has no Intel PT";
	case PTV_OBSTACLE_NOT_IN_VMX:
		return "this CPU's Intel PT cannot trace a guest";
	case PTV_OBSTACLE_NO_TOPA:
		return "this CPU's Intel PT has no ToPA with several entries";
	case PTV_OBSTACLE_BUSY:
		return "the host is using Intel PT, as perf does";
	default:
		return "the module gives a reason that this ptvisor does not know";
	}
}

int control_set_up_flow(int fd, struct ptv_flow_config *config)
{
	const int name_bytes = sizeof(config->refused);
	const char *obstacle;

	if (config->unit == PTV_UNIT_HARDWARE) {
		obstacle = control_hardware_obstacle(fd);
		if (obstacle)
			return fail("there is no hardware PT unit: %s", obstacle);
	}
	if (!TEMP_FAILURE_RETRY(ioctl(fd, PTV_FLOW_SETUP, config)))
		return 0;
	if (!config->refused[0])
		return fail("PTV_FLOW_SETUP: %m");
	if (errno == EOPNOTSUPP)
		return fail("the PT unit lacks this option: %.*s", name_bytes, config->refused);
	return fail("the PT unit refuses the value of this option: %.*s", name_bytes,
		    config->refused);
}

ssize_t control_read(const struct control_source *source, void *buffer, size_t size)
{
	struct ptv_read call = {
		.source = source->number,
		.output = { .address = (uintptr_t)buffer, .length = size },
	};

	if (control_call(source->fd, source->request, "cannot read " PTV_CONTROL_DEVICE, &call))
		return -1;
	return (ssize_t)call.output.offset;
}

int control_drain(const struct control_source *source, struct folder_file *file)
{
	uint8_t buffer[DRAIN_BYTES];
	ssize_t size;

	do {
		size = control_read(source, buffer, sizeof(buffer));
		if (size < 0 || folder_file_append(file, buffer, size))
			return -1;
	} while (size == sizeof(buffer));
	return 0;
}
