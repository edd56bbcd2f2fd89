// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/kvmtrace_format/command.h"

int main(int argc, char **argv)
{
	return cmd_kvmtrace_format(argc, argv);
}
