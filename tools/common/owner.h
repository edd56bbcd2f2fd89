/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_COMMON_OWNER_H
#define TOOLS_COMMON_OWNER_H

/*
 * Under sudo, gives a file that this process has made to the user who called it. It is named as for
 * fstatat() with AT_EMPTY_PATH, and no link is followed.
 */
void give_to_caller(int folder, const char *name);

#endif
