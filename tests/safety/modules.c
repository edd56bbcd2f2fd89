// SPDX-License-Identifier: GPL-2.0-only
#include "modules.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab/lab.h"
#include "system/check.h"
#include "system/text.h"

int module_try_load(const char *name)
{
	int fd = open(text_format("%s.ko", name), O_RDONLY);
	int error;

	assert_true(lab_inside());
	assert_true(fd >= 0);
	error = syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
	close(fd);
	return error;
}

void module_load(const char *name)
{
	assert_int_equal(module_try_load(name), 0);
}

void module_unload(const char *name)
{
	assert_true(lab_inside());
	assert_return_code(syscall(SYS_delete_module, name, O_NONBLOCK), errno);
}
