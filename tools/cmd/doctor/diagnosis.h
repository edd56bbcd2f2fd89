/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_CMD_DOCTOR_DIAGNOSIS_H
#define TOOLS_CMD_DOCTOR_DIAGNOSIS_H

#include <stdio.h>

#include "cmd/doctor/facts.h"

/* Prints a line for each finding, and a verdict. Returns whether guests can run natively. */
bool diagnose(const struct facts *facts, FILE *out);

#endif
