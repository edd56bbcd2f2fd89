/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The build reads the version from here, for the manual pages and the packages. */
#ifndef PTVISOR_VERSION_H
#define PTVISOR_VERSION_H

#define PTV_VERSION "1.0.0"

#endif
