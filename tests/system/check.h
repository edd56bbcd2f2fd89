/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * cmocka, for the system tests. Their helpers fail the running test instead of returning errors,
 * and what they allocate lasts until the program ends.
 */
#ifndef SYSTEM_CHECK_H
#define SYSTEM_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* A test that gets a name, mostly that of a run, in *state. */
#define NAMED_TEST(function, text)                                                            \
	{                                                                                     \
		.name = #function ": " text, .test_func = (function), .initial_state = (text) \
	}

#endif
