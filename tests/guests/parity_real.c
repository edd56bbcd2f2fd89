// SPDX-License-Identifier: GPL-2.0-only
// Bits: 16
/* Real mode: events without error codes, the limits of segments and of the IVT, and wrapping. */
#include "observe.h"

#define STUB_BYTES 8
#define STUBS 32
#define DEVICE (DEVICE_PAGE - DATA_BASE)

struct pushed {
	uint32_t all_registers[8];
	uint16_t vector, ip, cs, flags;
};

extern const char real_stubs[STUBS][STUB_BYTES];
void real_trap(struct pushed *pushed);

asm(".pushsection .text\n"
    ".balign 8\n"
    "real_stubs: .set vector, 0\n"
    ".rept 32\n"
    "	.balign 8; pushw $vector; jmp 1f\n"
    "	.set vector, vector + 1\n"
    ".endr\n"
    "1:	pushal; pushl %esp; calll real_trap; popl %eax; popal\n"
    "	add $2, %sp; iretw\n"
    ".popsection");

void real_trap(struct pushed *pushed)
{
	struct trap_frame frame = { pushed->vector, 0, pushed->ip, pushed->cs, pushed->flags };

	end_case(&frame);
	pushed->ip = frame.ip;
	pushed->flags = frame.flags;
}

static void set_vectors(unsigned int count)
{
	static uint32_t table[STUBS];
	struct table_pointer pointer = { count * sizeof(table[0]) - 1,
					 DATA_BASE + (uintptr_t)table };

	for (unsigned int i = 0; i < STUBS; i++)
		table[i] = REAL_SEGMENT << 16 | (uintptr_t)real_stubs[i];
	asm volatile("lidtl %0" : : "m"(pointer) : "memory");
}

void guest_main(void)
{
	set_vectors(STUBS);
	TRY("div %%cl");
	TRY("ud2");
	TRY("int3; nop");
	TRY("int $0x15; nop");
	TRY("add $0x7f, %%al; into; nop", .ax = 1);
	TRY("int $0x20; nop");
	TRY("rdmsr", .cx = MSR_UNKNOWN);
	TRY("mov %%eax, %%cr0", .ax = X86_CR0_PG);
	TRY("mov %%eax, %%cr4", .ax = X86_CR4_PCIDE);
	TRY("lmsw %%ax; smsw %%dx; clts", .ax = X86_CR0_TS);
	TRY("vmcall", .ax = 0x12345);
	TRY("out %%al, %%dx; nop", .dx = NMI_PORT);
	TRY("out %%al, %%dx; sti; nop; nop", .dx = INTERRUPT_PORT, .ax = 0x1c);
	TRY("pushw %%si; popfw; cpuid; nop", .si = X86_EFLAGS_TF, .ax = 0x80000000);

	TRY("outsw", .si = 0xffff, .dx = UNUSED_PORT);
	TRY("addr32 outsb", .si = 0x10000, .dx = UNUSED_PORT);
	TRY("ss outsw", .si = 0xffff, .dx = UNUSED_PORT);
	TRY("rep outsb", .si = 0x1234ffff, .cx = 0x56780002, .dx = UNUSED_PORT);
	TRY("mov %%cx, %%bx; mov %%ax, 2(%%bx, %%si)", .ax = 0x1234, .cx = 0xfffe, .si = DEVICE);
	TRY("mov %%ax, %%cs:(%%si)", .ax = 0x5678, .si = DEVICE);

	/* The fault of a vector past the limit is past the limit too. */
	set_vectors(VECTOR_DF + 1);
	TRY("rdmsr", .cx = MSR_UNKNOWN);
	TRY("int $0x15; nop");
}
