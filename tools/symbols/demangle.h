/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_SYMBOLS_DEMANGLE_H
#define TOOLS_SYMBOLS_DEMANGLE_H

#define DEMANGLED_MAX_BYTES 4096

/* A C++ or Rust name as in its source; free() it. NULL for other names, and for too long a one. */
char *symbols_demangle(const char *name);

#endif
