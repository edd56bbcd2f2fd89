// SPDX-License-Identifier: GPL-2.0-only
#include "common/address.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

bool text_is_number(const char *text, int base, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, base);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

bool text_is_address(const char *text, uint64_t *address)
{
	return !strncasecmp(text, "0x", 2) && text_is_number(text, 16, address);
}
