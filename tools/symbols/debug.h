/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the file into which a program's symbols and DWARF were split off. */
#ifndef TOOLS_SYMBOLS_DEBUG_H
#define TOOLS_SYMBOLS_DEBUG_H

#include <libelf.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/*
 * Looks where gdb does: by build id under debug_folder, and by .gnu_debuglink beside path, in
 * .debug there, and under debug_folder. Returns a descriptor of a file of the same build, or -1.
 */
int symbols_find_debug_file(Elf *program, const char *path, const char *debug_folder);

#endif
