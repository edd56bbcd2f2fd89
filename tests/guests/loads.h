/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUESTS_LOADS_H
#define GUESTS_LOADS_H

#define STORM_LEAF 0x20000000
#define STORM_EXITS 50000 /* of each vCPU */
#define SHOWER_EXITS 1000
#define INPUT_PAGES 8

#endif
