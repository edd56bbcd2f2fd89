// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Healthy guests that give a recorder more than it can hold. The command line chooses one. */
#include "loads.h"
#include "cases.h"
#include "runtime/apic.h"

#define TRAMPOLINE 0x8000
#define ICR_INIT 0x500
#define ICR_STARTUP 0x600
#define ICR_ALL_OTHERS 0xc0000
#define MULTIBOOT_UPPER_KIB 2
#define DELUGE_PAGES 12000 /* each byte is 44 in the log, so this is over 2 GiB */

/* The other processors run this in real mode. It is followed by a count and by those done. */
extern const char worker[], worker_counts[];
/* clang-format off */
asm(".pushsection .rodata; .code16\n"
    "worker: mov %cs:worker_counts - worker, %esi\n"
    "1:	mov $0x20000000, %eax; cpuid; dec %esi; jnz 1b\n"
    "	lock incl %cs:worker_counts + 4 - worker\n"
    "2:	hlt; jmp 2b\n"
    "	.balign 4\n"
    "worker_counts:\n"
    ".code32; .popsection");
/* clang-format on */

static void exit_everywhere(uint32_t count)
{
	volatile uint32_t *counts = mmio32(TRAMPOLINE + (worker_counts - worker));
	unsigned int others = cpuid(0xb, 1).ebx - 1;

	for (const char *from = worker; from < worker_counts; from++)
		((volatile char *)TRAMPOLINE)[from - worker] = *from;
	counts[0] = count;
	counts[1] = 0;
	apic_enable();
	apic_write(APIC_ICR, ICR_ALL_OTHERS | APIC_ASSERT | ICR_INIT);
	apic_write(APIC_ICR, ICR_ALL_OTHERS | APIC_ASSERT | ICR_STARTUP | TRAMPOLINE / PAGE_BYTES);
	for (uint32_t i = 0; i < count; i++)
		cpuid(STORM_LEAF, 0);
	while (counts[1] < others)
		asm volatile("pause");
}

static void storm(void)
{
	exit_everywhere(STORM_EXITS);
}

static void shower(void)
{
	exit_everywhere(SHOWER_EXITS);
}

/* One exit has the records of a whole page. */
static void read_pages(unsigned int count)
{
	while (count--) {
		uintptr_t to = FREE_MEMORY, size = PAGE_BYTES;

		asm volatile("rep insb" : "+D"(to), "+c"(size) : "d"(UNUSED_PORT) : "memory");
	}
}

static void inputs(void)
{
	read_pages(INPUT_PAGES);
}

static void deluge(void)
{
	read_pages(DELUGE_PAGES);
}

static void endless(void)
{
	print("running\n");
	for (;;)
		read_pages(1);
}

static void fills_and_crashes(void)
{
	uintptr_t end = IMAGE_BASE + mmio32(multiboot_info)[MULTIBOOT_UPPER_KIB] * 1024;

	for (uintptr_t page = FREE_MEMORY; page < end; page += PAGE_BYTES)
		*mmio32(page) = page;
	asm volatile("ud2");
}

void guest_main(void)
{
	static const struct bug_case cases[] = {
		CASE(storm),  CASE(shower),  CASE(inputs),
		CASE(deluge), CASE(endless), CASE(fills_and_crashes),
	};

	run_case(cases, ARRAY_SIZE(cases));
}
