/* SPDX-License-Identifier: GPL-2.0-only */
/* kvmtrace logs for the tests, as lists of words. */
#ifndef TESTS_UNIT_LOG_WRITER_H
#define TESTS_UNIT_LOG_WRITER_H

#include <ptvisor/events.h>
#include <ptvisor/record.h>

#include "scratch.h"

#define LOG_PID 7

/* The start of a record, which so many data words must follow. */
#define UNTIMED(event, vcpu, words) (event) | (words) << PTV_RECORD_WORDS_SHIFT, LOG_PID, (vcpu)
#define TIMED(event, vcpu, words, time) \
	UNTIMED((event) | PTV_RECORD_TIMED, vcpu, words), (uint32_t)(time), (uint64_t)(time) >> 32

#define write_words(path, ...)                             \
	do {                                               \
		const uint32_t words_[] = { __VA_ARGS__ }; \
		write_bytes(path, words_, sizeof(words_)); \
	} while (0)

#endif
