// SPDX-License-Identifier: GPL-2.0-only
/* The IDT and the TSS. */
#include "traps.h"

#define GATE_PRESENT 0x80
#define GATE_USER_INTERRUPT 0x6e
#define TSS_AVAILABLE 0x89ULL

/* The TSS as 32-bit words. The ring 0 stack pointer is at the same place in both formats. */
#define TSS_WORDS 26
#define TSS_SP0 1
#define TSS32_SS0 2
#define TSS64_IST1 9

struct gate {
	uint16_t entry_low, selector;
	uint8_t stack, type;
	uint16_t entry_high;
#if BITS == 64
	uint64_t above_4g;
#endif
};

extern uint64_t gdt[];
extern const char trap_stubs[VECTORS][TRAP_STUB_BYTES];

struct trap_frame last_fault;
uint32_t fault_resume;

static struct gate idt[VECTORS];
static trap_handler *handlers[VECTORS];
static uint32_t tss[TSS_WORDS];
static char spare_stack[PAGE_BYTES] __attribute__((aligned(16)));

void set_gate(unsigned int vector, uintptr_t entry)
{
	idt[vector].entry_low = entry;
	idt[vector].entry_high = entry >> 16;
	idt[vector].selector = KERNEL_CS;
	idt[vector].type = GATE_PRESENT | GATE_USER_INTERRUPT;
}

void remove_gate(unsigned int vector)
{
	idt[vector].type = GATE_USER_INTERRUPT;
}

void on_trap(unsigned int vector, trap_handler *handler)
{
	handlers[vector] = handler;
	set_gate(vector, (uintptr_t)trap_stubs[vector]);
}

#if BITS == 64
void use_spare_stack(unsigned int vector)
{
	tss[TSS64_IST1] = tss[TSS_SP0];
	idt[vector].stack = 1;
}
#endif

struct table_pointer idt_pointer(void)
{
	return (struct table_pointer){ sizeof(idt) - 1, (uintptr_t)idt };
}

static void load_tss(void)
{
	uint64_t base = (uintptr_t)tss; /* below 16 MiB, so it fits the first base field */

	tss[TSS_SP0] = (uintptr_t)spare_stack + sizeof(spare_stack);
	if (BITS == 32)
		tss[TSS32_SS0] = KERNEL_DS;
	gdt[TSS_SELECTOR / sizeof(gdt[0])] = TSS_AVAILABLE << 40 | base << 16 | (sizeof(tss) - 1);
	asm volatile("ltr %w0" : : "r"(TSS_SELECTOR) : "memory");
}

void traps_init(void)
{
	struct table_pointer pointer = idt_pointer();

	for (unsigned int vector = 0; vector < EXCEPTION_VECTORS; vector++)
		on_trap(vector, NULL);
	asm volatile("lidt %0" : : "m"(pointer) : "memory");
	load_tss();
}

static void fail_on_trap(const struct trap_frame *frame)
{
	print("unexpected trap: vector, error code, address, flags =");
	print_hex(frame->vector);
	print_hex(frame->error_code);
	print_hex(frame->ip);
	print_hex(frame->flags);
	print("\n");
	guest_exit(1);
}

void trap_dispatch(struct trap_frame *frame)
{
	if (handlers[frame->vector]) {
		handlers[frame->vector](frame);
	} else if (fault_resume) {
		last_fault = *frame;
		frame->ip = fault_resume;
	} else {
		fail_on_trap(frame);
	}
}
