/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SAFETY_DIFFERENCES_H
#define SAFETY_DIFFERENCES_H

/* How the lines of ptvisor's transcript start whose cases go otherwise on KVM. NULL ends them. */
extern const char *const differences[];

#endif
