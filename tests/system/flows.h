/* SPDX-License-Identifier: GPL-2.0-only */
/* The flow of a run that is named GUEST.VARIANT, and the references to compare it with. */
#ifndef SYSTEM_FLOWS_H
#define SYSTEM_FLOWS_H

#include <jansson.h>

#include "path.h"
#include "text.h"

char *guest_of(const char *run);
const json_t *only_stream(const char *run);
struct text trace_of(const char *run);

/* The addresses that "ptvisor flow --ips" printed, and nothing else. */
struct path path_of_text(struct text text);

/* The guest must have passed. Fails on a gap too, or on anything else that the command says. */
struct path decoded_path(const char *run);

/* The instructions that QEMU's emulator ran. */
struct path qemu_path(const char *guest);

#endif
