/* SPDX-License-Identifier: GPL-2.0-only */
/* The lab's view of the link's disk. */
#ifndef TOOLS_LAB_INIT_ATA_H
#define TOOLS_LAB_INIT_ATA_H

#include "lab/link/link.h"

/* Drives the first ATA disk from user space. Returns -1 after a message. */
int ata_open(struct disk *disk, enum link_kind kind);

#endif
