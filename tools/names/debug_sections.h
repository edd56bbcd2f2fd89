/* SPDX-License-Identifier: GPL-2.0-only */
/* Compressed debug sections. libdw passes over one that it cannot unpack, in silence. */
#ifndef TOOLS_NAMES_DEBUG_SECTIONS_H
#define TOOLS_NAMES_DEBUG_SECTIONS_H

#include <libelf.h>

struct debug_section;

/* Adds to a list of memory that must outlive the file's use. -1 after a message. */
int debug_sections_unpack(Elf *elf, struct debug_section **list);
void debug_sections_free(struct debug_section *list);

#endif
