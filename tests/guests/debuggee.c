// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Gives gdb something to stop at on two vCPUs, then jumps through a bad pointer and crashes. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define STARTUP_PAGE 8
#define APIC_TO_OTHERS 0xc0000
#define APIC_DELIVER_INIT 0x500
#define APIC_DELIVER_STARTUP 0x600

#define NOP 0x90
#define RET 0xc3

static volatile unsigned int total, own_breakpoints, stage;
static void (*volatile handler)(void);

static DISTINCT void add(unsigned int amount)
{
	total += amount;
}

static DISTINCT void write_port(void)
{
	asm volatile("port_write: out %al, $0x80; after_port_write: nop");
}

static void count_breakpoint(struct trap_frame *frame)
{
	own_breakpoints++;
}

static DISTINCT void start_second_vcpu(void)
{
	/* ljmp $0, $0x8005; 1: hlt; jmp 1b */
	static const uint8_t code[] = { 0xea, 0x05, 0x80, 0x00, 0x00, 0xf4, 0xeb, 0xfd };
	volatile uint8_t *page = (uint8_t *)(STARTUP_PAGE * PAGE_BYTES);

	for (size_t i = 0; i < sizeof(code); i++)
		page[i] = code[i];
	apic_enable();
	apic_write(APIC_ICR, APIC_TO_OTHERS | APIC_ASSERT | APIC_DELIVER_INIT);
	apic_write(APIC_ICR, APIC_TO_OTHERS | APIC_DELIVER_STARTUP | STARTUP_PAGE);
}

/* Only gdb changes the stage. */
static DISTINCT void wait_for_stage(unsigned int wanted)
{
	while (stage < wanted)
		asm volatile("pause");
}

/* gdb would decode the first call against the code of the second. */
static DISTINCT void rewrite_code(void)
{
	volatile uint8_t *code = (uint8_t *)FREE_MEMORY;

	code[0] = NOP;
	code[1] = RET;
	((void (*)(void))FREE_MEMORY)();
	code[0] = RET;
	((void (*)(void))FREE_MEMORY)();
}

static DISTINCT void choose_handler(void)
{
	handler = (void (*)(void))UNMAPPED_ADDRESS;
}

static DISTINCT void dispatch(void)
{
	static const struct table_pointer no_idt;

	asm volatile("lidt %0; bad_jump: jmp *%1" : : "m"(no_idt), "r"(handler));
}

void guest_main(void)
{
	for (unsigned int amount = 1; amount <= 4; amount++)
		add(amount);
	write_port();
	on_trap(VECTOR_BP, count_breakpoint);
	asm volatile("int3");
	start_second_vcpu();
	wait_for_stage(1);
	print("spinning\n");
	wait_for_stage(2);
	rewrite_code();
	choose_handler();
	dispatch();
}
