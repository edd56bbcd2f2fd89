// SPDX-License-Identifier: GPL-2.0-only
#include "recording/control.h"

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
