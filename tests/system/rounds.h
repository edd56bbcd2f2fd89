/* SPDX-License-Identifier: GPL-2.0-only */
/* The recording of the guest "rounds", beside the number of rounds that the guest printed. */
#ifndef SYSTEM_ROUNDS_H
#define SYSTEM_ROUNDS_H

/* The guest passed, no record is lost, and each kind of exit has its exact count. */
void assert_rounds_are_logged(const char *run);

/* The flow has no gap, and each round and each system call is in it. */
void assert_rounds_are_traced(const char *run);

#endif
