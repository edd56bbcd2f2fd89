/* SPDX-License-Identifier: GPL-2.0-only */
/* Addresses and offsets as text. */
#ifndef TOOLS_COMMON_ADDRESS_H
#define TOOLS_COMMON_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the whole text is a number of up to 64 bits, with no sign. The base is strtoull()'s. */
bool text_is_number(const char *text, int base, uint64_t *number);

/* Whether the text is "0x" and a hexadecimal number of up to 64 bits. */
bool text_is_address(const char *text, uint64_t *address);

#endif
