/* SPDX-License-Identifier: GPL-2.0-only */
/* What the host tells the lab's init through the initramfs. */
#ifndef TOOLS_LAB_JOB_H
#define TOOLS_LAB_JOB_H

#define JOB_INIT "/init"
#define JOB_BUSYBOX "/lab/busybox"
#define JOB_APPLETS "/lab/applets"
#define JOB_TOOLS "/lab/bin"

/* Each of these is a list of strings that end with a NUL. */
#define JOB_ARGV "/lab/argv"
#define JOB_ENVIRONMENT "/lab/environment"
#define JOB_MODULES "/lab/modules" /* in the order of loading */
#define JOB_ROOTS "/lab/roots" /* what comes back; the first is the current folder */

/* Exists if the command's standard input and output are to be a terminal. */
#define JOB_TERMINAL "/lab/terminal"

/* Exists if the command is to inherit a channel; see channel.h. */
#define JOB_CHANNEL "/lab/channel"

#endif
