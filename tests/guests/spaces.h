/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the spaces guest puts things. The filters in tests/system/groups use these numbers. */
#ifndef GUESTS_SPACES_H
#define GUESTS_SPACES_H

#include "runtime/layout.h"

#define HIGHER_HALF 0xffffffff80000000
#define PROGRAM_ADDRESS UNMAPPED_ADDRESS
#define SECOND_SPACE_CR3 FREE_MEMORY

#endif
