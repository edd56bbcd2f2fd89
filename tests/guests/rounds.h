/* SPDX-License-Identifier: GPL-2.0-only */
/* What the guest "rounds" does in each round, and how it is spoken to. */
#ifndef GUESTS_ROUNDS_H
#define GUESTS_ROUNDS_H

#define ROUND_QUERIES 3 /* CPUID */
#define ROUND_POST_CODES 2
#define ROUND_SYSCALLS 5

/* A line of input that starts with this ends the guest. Any other gets "answer ROUNDS". */
#define ROUNDS_STOP 's'

#endif
