/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands in for the kernel's header, which its <asm/msr-index.h> includes. */
#include "portable.h"
