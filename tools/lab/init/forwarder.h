/* SPDX-License-Identifier: GPL-2.0-only */
/* In the lab: mounts the host's tree, and carries the kernel's FUSE requests to the host. */
#ifndef TOOLS_LAB_INIT_FORWARDER_H
#define TOOLS_LAB_INIT_FORWARDER_H

/* Starts a thread that never ends. It touches no file of the tree's. -1 after a message. */
int forwarder_mount(const char *path);

#endif
