/* SPDX-License-Identifier: GPL-2.0-only */
/* The argument of an ioctl, between user space and the module. */
#ifndef IOCTL_ARGUMENT_H
#define IOCTL_ARGUMENT_H

#include <linux/ioctl.h>
#include <linux/uaccess.h>

/* An ioctl's number says how large its argument is and which way it goes. Both give -EFAULT. */
static inline int argument_in(void *local, unsigned int command, const void __user *user)
{
	if (!(_IOC_DIR(command) & _IOC_WRITE))
		return 0;
	return copy_from_user(local, user, _IOC_SIZE(command)) ? -EFAULT : 0;
}

static inline int argument_out(void __user *user, unsigned int command, const void *local)
{
	if (!(_IOC_DIR(command) & _IOC_READ))
		return 0;
	return copy_to_user(user, local, _IOC_SIZE(command)) ? -EFAULT : 0;
}

#endif
