/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests whose input is made by the programs that users make it with. */
#ifndef TESTS_UNIT_SHELL_H
#define TESTS_UNIT_SHELL_H

/* Runs a line of sh, which must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
