// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/kvmtrace/command.h"

int main(int argc, char **argv)
{
	return cmd_kvmtrace(argc, argv);
}
