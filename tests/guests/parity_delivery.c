// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Each kind of event meets each kind of broken gate. The last one ends in a triple fault. */
#include "observe.h"
#include "runtime/apic.h"

#define INTERRUPT 0x50
#define TSS_IST2 11
#define GATE_WORDS 8
#define GATE_SELECTOR 1
#define GATE_FLAGS 2

enum damage {
	INTACT,
	NOT_PRESENT, /* #NP */
	WRONG_SELECTOR, /* #GP */
	NO_STACK, /* #PF */
	DAMAGES
};

extern uint64_t gdt[];

static uint16_t *gate(unsigned int vector)
{
	return (uint16_t *)idt_pointer().base + vector * GATE_WORDS;
}

static void damage_gate(unsigned int vector, enum damage damage)
{
	static unsigned int damaged;

	on_trap(damaged, end_case);
	gate(damaged)[GATE_FLAGS] &= 0xff00;
	damaged = vector;

	if (damage == NOT_PRESENT)
		remove_gate(vector);
	else if (damage == WRONG_SELECTOR)
		gate(vector)[GATE_SELECTOR] = BAD_SELECTOR;
	else if (damage == NO_STACK)
		gate(vector)[GATE_FLAGS] |= 2;
}

/* DI only tells the cases apart. */
#define THROUGH(vector, code, ...)                    \
	do {                                          \
		damage_gate(vector, damage);          \
		TRY(code, .di = damage, __VA_ARGS__); \
	} while (0)

static void deliver_all(enum damage damage)
{
	THROUGH(VECTOR_DE, "div %%ecx");
	THROUGH(VECTOR_UD, "ud2");
	THROUGH(VECTOR_UD, "vmxoff");
	THROUGH(VECTOR_GP, "mov %%ax, %%es", .ax = BAD_SELECTOR);
	THROUGH(VECTOR_GP, "rdmsr", .cx = MSR_UNKNOWN);
	THROUGH(VECTOR_PF, "mov (%%rsi), %%al", .si = UNMAPPED_ADDRESS);
	THROUGH(VECTOR_PF, "outsb", .si = UNMAPPED_ADDRESS, .dx = UNUSED_PORT);
	THROUGH(VECTOR_BP, "int3; nop");
	THROUGH(INTERRUPT, "int $0x50; nop");
	THROUGH(VECTOR_DE, "int $0; nop");
	THROUGH(VECTOR_DB, "push %%rsi; popf; nop; nop", .si = X86_EFLAGS_TF);
	THROUGH(VECTOR_NMI, "out %%al, %%dx; nop", .dx = NMI_PORT);

	apic_send_self(INTERRUPT);
	THROUGH(INTERRUPT, "sti; nop; nop");
	SHOW(apic_read(APIC_PPR));
	apic_write(APIC_EOI, 0);
}

void guest_main(void)
{
	uint32_t *tss = (uint32_t *)(gdt[TSS_SELECTOR / 8] >> 16 & 0xffffff);

	tss[TSS_IST2] = UNMAPPED_ADDRESS + PAGE_BYTES;
	observe_all_vectors();
	apic_enable();
	for (enum damage damage = INTACT; damage < DAMAGES; damage++)
		deliver_all(damage);

	damage_gate(VECTOR_GP, NOT_PRESENT);
	remove_gate(VECTOR_DF);
	TRY("rdmsr", .cx = MSR_UNKNOWN);
}
