/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads the modules in the current folder, inside the lab. */
#ifndef SAFETY_MODULES_H
#define SAFETY_MODULES_H

/* Gives 0 or an errno. */
int module_try_load(const char *name);

void module_load(const char *name);
void module_unload(const char *name);

#endif
