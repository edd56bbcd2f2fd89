/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls on the control device. Each returns -1 after a message. */
#ifndef TOOLS_RECORDER_CONTROL_H
#define TOOLS_RECORDER_CONTROL_H

#include <ptvisor/control.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "recording/folder.h"

/* Returns the descriptor of a new session. */
int control_open(void);

int control_call(int fd, unsigned long request, const char *name, void *argument);
#define CONTROL_CALL(fd, request, argument) control_call(fd, request, #request, argument)

/* Why the hardware unit is not usable, or NULL if it is. It never gives a message. */
const char *control_hardware_obstacle(int fd);

/* PTV_FLOW_SETUP. The message names an option that is refused. */
int control_set_up_flow(int fd, struct ptv_flow_config *config);

/* One of the three kinds of read, and what it reads from. */
struct control_source {
	int fd;
	unsigned long request;
	uint32_t number;
};

/* Returns how many bytes came. */
ssize_t control_read(const struct control_source *source, void *buffer, size_t size);

/* Appends all that a stream's code has now. */
int control_drain(const struct control_source *source, struct folder_file *file);

#endif
