// SPDX-License-Identifier: GPL-2.0-only
/* The program that perf traces inside the guest. It has no C library, so these are all its calls. */
#include <sys/syscall.h>

_Noreturn void start(void);

static void leaf(void)
{
}

static void branch(void)
{
	leaf();
	leaf();
}

static void (*const volatile indirect)(void) = leaf;

static void trunk(void)
{
	for (int round = 0; round < 3; round++)
		branch();
	indirect();
}

void start(void)
{
	trunk();
	for (;;)
		asm volatile("syscall" : : "a"(SYS_exit), "D"(0) : "rcx", "r11");
}
