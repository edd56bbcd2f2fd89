// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Reports a failure through the exit port. */
#include "runtime/guest.h"

void guest_main(void)
{
	guest_exit(42);
}
