// SPDX-License-Identifier: GPL-2.0-only
/* Gives the lab a real WARN to notice. */
#include <linux/module.h>

static int __init warn_init(void)
{
	WARN(true, "a warning on purpose\n");
	return 0;
}
module_init(warn_init);

MODULE_DESCRIPTION("Warns when it is loaded");
MODULE_LICENSE("GPL");
