/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of a PC's devices, at their usual places. An unknown one has an empty name. */
#ifndef TOOLS_NAMES_DEVICES_H
#define TOOLS_NAMES_DEVICES_H

#include <stdbool.h>

#include "common/x86.h"
#include "names/label.h"

#define VGA_MEMORY_FIRST 0xa0000
#define VGA_MEMORY_LAST 0xbffff

struct label port_label(uint64_t port, bool write);
struct label mmio_label(uint64_t address);
struct label apic_label(uint64_t offset);

#endif
