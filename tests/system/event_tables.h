/* SPDX-License-Identifier: GPL-2.0-only */
/* What each part of the events guest must leave in the log when everything is intercepted. */
#ifndef SYSTEM_EVENT_TABLES_H
#define SYSTEM_EVENT_TABLES_H

#include "events.h"
#include "guests/events.h"

extern const struct pattern *const part_tables[PARTS];

#define REFUSED_READ(label, msr)                                                                 \
	EXIT_AT(MSR_READ, label), EVENT(MSR_READ, msr, WIDE(0)), EVENT(MSR_REFUSED, msr, false), \
		EVENT(INJ_EXCEPTION, VECTOR_GP, 0)
#define REFUSED_WRITE(label, msr, value)                               \
	EXIT_AT(MSR_WRITE, label), EVENT(MSR_WRITE, msr, WIDE(value)), \
		EVENT(MSR_REFUSED, msr, true), EVENT(INJ_EXCEPTION, VECTOR_GP, 0)

#endif
