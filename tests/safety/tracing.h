/* SPDX-License-Identifier: GPL-2.0-only */
/* A tracing session for this process's VMs, whose output nobody keeps. */
#ifndef SAFETY_TRACING_H
#define SAFETY_TRACING_H

#include <ptvisor/control.h>
#include <stddef.h>
#include <stdint.h>

/* The smallest buffers, which fill soonest. */
extern const struct ptv_session_config small_session;
extern const struct ptv_flow_config small_flow;

/* Gives the control device's file. flow is NULL for none. */
int tracing_start(uint32_t intercepts, const struct ptv_flow_config *flow);

/* Empties the logs and the newest stream. Gives the bytes of PT packets. */
size_t tracing_drain(int control);

#endif
