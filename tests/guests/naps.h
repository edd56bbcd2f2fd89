/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TESTS_GUESTS_NAPS_H
#define TESTS_GUESTS_NAPS_H

#define NAPS 25
#define NAP_MS 100

#endif
