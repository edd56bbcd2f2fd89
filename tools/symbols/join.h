/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_SYMBOLS_JOIN_H
#define TOOLS_SYMBOLS_JOIN_H

/*
 * Makes one ELF file, in memory, of a stripped program and its debug file. Returns its descriptor,
 * or -1 after a message.
 */
int symbols_join(int program, int debug, const char *path);

#endif
