/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUESTS_FLOODS_H
#define GUESTS_FLOODS_H

#define FLOOD_FIRST_LEAF 0x20000000U
#define FLOOD_EXITS 5000

#endif
