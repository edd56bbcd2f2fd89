// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/*
 * Repeats known work until it is told to stop, and checks in each round the state that a hypervisor
 * has to switch by itself. Each round's values are new, so that a stale one is noticed.
 */
#include "rounds.h"
#include "runtime/guest.h"

#define POST_PORT 0x80
#define LINE_STATUS_PORT (SERIAL_PORT + 5)
#define LINE_HAS_DATA 0x1
#define MSR_TSC_AUX 0xc0000103

/* SYSCALL works in ring 0 too. This counts the calls in RAX. */
extern const char system_call[];
asm(".pushsection .text; system_call: inc %rax; jmp *%rcx; .popsection");

static void set_state(uint64_t round)
{
	wrmsr(MSR_TSC_AUX, round);
	wrmsr(MSR_KERNEL_GS_BASE, round << 8);
	WRITE_REGISTER(cr2, round << 12);
	asm volatile("movq %0, %%xmm7" : : "r"(~round));
}

static void check_state(uint64_t round)
{
	uint64_t value;

	asm volatile("rdtscp" : "=c"(value) : : "rax", "rdx");
	CHECK_EQUAL(value, round);
	CHECK_EQUAL(rdmsr(MSR_KERNEL_GS_BASE), round << 8);
	CHECK_EQUAL(READ_REGISTER(cr2), round << 12);
	asm volatile("movq %%xmm7, %0" : "=r"(value));
	CHECK_EQUAL(value, ~round);
}

static DISTINCT void work(uint64_t round)
{
	uint64_t calls = 0;

	set_state(round);
	for (unsigned int i = 0; i < ROUND_QUERIES; i++)
		cpuid(1, 0);
	for (unsigned int i = 0; i < ROUND_POST_CODES; i++)
		outb(POST_PORT, i);
	for (unsigned int i = 0; i < ROUND_SYSCALLS; i++)
		asm volatile("syscall" : "+a"(calls) : : "rcx", "r11", "cc");
	CHECK_EQUAL(calls, ROUND_SYSCALLS);
	check_state(round);
}

void guest_main(void)
{
	unsigned int rounds = 0;
	char input = 0;

	WRITE_REGISTER(cr4, LONG_MODE_CR4 | X86_CR4_OSFXSR);
	wrmsr(MSR_EFER, rdmsr(MSR_EFER) | EFER_SCE);
	wrmsr(MSR_STAR, (uint64_t)KERNEL_CS << 32);
	wrmsr(MSR_LSTAR, (uintptr_t)system_call);
	print("answer 0\n");
	while (input != ROUNDS_STOP) {
		input = inb(LINE_STATUS_PORT) & LINE_HAS_DATA ? (char)inb(SERIAL_PORT) : 0;
		work(++rounds);
		if (input == '\n') {
			print("answer");
			print_hex(rounds);
			print("\n");
		}
	}
	print("rounds");
	print_hex(rounds);
	print("\n");
}
