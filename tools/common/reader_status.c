// SPDX-License-Identifier: GPL-2.0-only
#include "common/reader_status.h"

#include "common/message.h"

_Static_assert((int)READ_FAILED == (int)STATUS_ERROR, "every command fails with one status");

enum reader_status reader_finish(enum reader_status status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	message("cannot write the output: %m");
	return READ_FAILED;
}

enum reader_status print_help(const char *text)
{
	fputs(text, stdout);
	return reader_finish(READ_WHOLE);
}
