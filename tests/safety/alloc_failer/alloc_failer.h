/* SPDX-License-Identifier: GPL-2.0-only */
/* The test module that makes one allocation of the calling thread fail. */
#ifndef SAFETY_ALLOC_FAILER_H
#define SAFETY_ALLOC_FAILER_H

#include <linux/ioctl.h>

#define FAILER_NAME "alloc_failer"

/*
 * The argument says which allocation fails: 1 is the next, and 0 is none. Each call returns what
 * was left of the last one's count, which is 0 if its failure has happened.
 */
#define FAILER_COUNT_FROM_NOW _IO('f', 0xf0)
#define FAILER_COUNT_FROM_MODULE_INIT _IO('f', 0xf1)

#endif
