/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How the hardware unit's self-test went on this machine. The user's cache keeps that for each CPU
 * model, microcode, kernel and module.
 */
#ifndef TOOLS_RECORDER_SELFTEST_RECORD_H
#define TOOLS_RECORDER_SELFTEST_RECORD_H

#include <stdbool.h>

enum selftest_record {
	RECORD_NONE,
	RECORD_FAILED,
	RECORD_PASSED
};

enum selftest_record selftest_record_read(void);

/* It is on the disk when this returns. A failure gives only a message. */
void selftest_record_write(bool passed);

#endif
