/* SPDX-License-Identifier: GPL-2.0-only */
/* Xen's "x86/HVM direct boot ABI", known as PVH. */
#ifndef TOOLS_COMMON_PVH_H
#define TOOLS_COMMON_PVH_H

#include <libelf.h>
#include <stdint.h>

#define PVH_MAGIC 0x336ec578U
#define PVH_VERSION 1

struct pvh_start_info {
	uint32_t magic, version, flags, module_count;
	uint64_t modules, command_line, rsdp, memory_map;
	uint32_t range_count, reserved;
};

struct pvh_module {
	uint64_t address, size, command_line, reserved;
};

/* Multiboot 2 has the same. */
struct memory_range {
	uint64_t address, size;
	uint32_t type, reserved;
};

/* The physical address that a kernel's note gives, or 0. elf may be NULL. */
uint32_t pvh_entry(Elf *elf);

#endif
