// SPDX-License-Identifier: GPL-2.0-only
#include "lab/installation.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "common/path.h"

int installation_find(struct installation *installation)
{
	const char *above;

	if (!realpath("/proc/self/exe", installation->programs))
		return fail("cannot find this program's folder: %m");
	above = dirname(strdupa(dirname(installation->programs)));

	if (path_join(installation->library, above, "lib/ptvisor"))
		return -1;
	installation->installed = !access(installation->library, F_OK);
	if (!installation->installed)
		snprintf(installation->library, PATH_MAX, "%s", above);
	return 0;
}
