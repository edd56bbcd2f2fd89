// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* The rules of the control and debug registers, of PCIDs and of XSETBV, and what always exits. */
#include "observe.h"

#define DR7_DETECT 0x2000
#define DR7_WRITE_4_BYTES 0xd0001
#define NO_FLUSH (1ULL << 63)

static void control_registers(void)
{
	for (unsigned int bit = 0; bit <= 32; bit++) {
		TRY("mov %%rax, %%cr0; mov %%cr0, %%rdx", .ax = LONG_MODE_CR0 ^ 1ULL << bit);
		WRITE_REGISTER(cr0, LONG_MODE_CR0);
		TRY("mov %%rax, %%cr4; mov %%cr4, %%rdx", .ax = LONG_MODE_CR4 ^ 1ULL << bit);
		WRITE_REGISTER(cr4, LONG_MODE_CR4);
	}
	TRY("mov %%rax, %%cr0; mov %%cr0, %%rdx", .ax = LONG_MODE_CR0 | X86_CR0_CD | X86_CR0_NW);
	TRY("lmsw %%ax; smsw %%rdx", .ax = 0xfffe);
	TRY("fnop");
	TRY("clts; mov %%cr0, %%rdx");
	TRY("lmsw %%ax; mov %%cr0, %%rdx");
	TRY("mov %%rax, %%cr2; cpuid; mov %%cr2, %%rdx", .ax = 0x8000000000000000);
	TRY("mov %%rax, %%cr8; mov %%cr8, %%rdx", .ax = 0xf);
	TRY("mov %%rax, %%cr8; mov %%cr8, %%rdx", .ax = 0x10);
	TRY("mov %%rax, %%cr8; mov %%cr8, %%rdx");
	WRITE_REGISTER(cr0, LONG_MODE_CR0);
}

/* Sets AX's bits in CR3, and gives back those that stayed. */
#define ADD_TO_CR3 "or %%rsi, %%rax; mov %%rax, %%cr3; mov %%cr3, %%rax; xor %%rsi, %%rax"

static void pcids(void)
{
	const uint64_t root = READ_REGISTER(cr3);
	static uint64_t descriptor[2];

	TRY(ADD_TO_CR3, .si = root, .ax = NO_FLUSH);
	TRY(ADD_TO_CR3, .si = root, .ax = 1ULL << 52);
	TRY(ADD_TO_CR3, .si = root, .ax = X86_CR3_PWT);
	TRY("mov %%rax, %%cr4", .ax = LONG_MODE_CR4 | X86_CR4_PCIDE);
	TRY(ADD_TO_CR3, .si = root);
	TRY("mov %%rax, %%cr4", .ax = LONG_MODE_CR4 | X86_CR4_PCIDE);
	TRY(ADD_TO_CR3, .si = root, .ax = 0xfff);
	TRY(ADD_TO_CR3, .si = root, .ax = NO_FLUSH | 0x123);
	for (unsigned int type = 0; type <= 4; type++)
		TRY("invpcid (%%rsi), %%rax", .ax = type, .si = (uintptr_t)descriptor);
	descriptor[0] = 0x1000;
	TRY("invpcid (%%rsi), %%rax", .ax = 1, .si = (uintptr_t)descriptor);
	TRY("mov %%rax, %%cr4; mov %%cr3, %%rdx; and $0xfff, %%edx", .ax = LONG_MODE_CR4);
	WRITE_REGISTER(cr3, root);
}

static void debug_registers(void)
{
	static uint32_t watched;

	TRY("mov %%dr6, %%rax; mov %%dr7, %%rdx; mov %%dr3, %%rcx");
	TRY("mov %%rax, %%dr3; cpuid; mov %%dr3, %%rdx", .ax = 0x8123456780000000);
	TRY("mov %%rax, %%dr6; mov %%dr6, %%rdx");
	TRY("mov %%rax, %%dr6; mov %%dr4, %%rdx", .ax = UINT32_MAX);
	TRY("mov %%rax, %%dr6", .ax = 1ULL << 32);
	TRY("mov %%rax, %%dr5; mov %%dr7, %%rdx", .ax = 0x5555d300);
	TRY("mov %%rax, %%dr7", .ax = 1ULL << 32);
	WRITE_REGISTER(cr4, LONG_MODE_CR4 | X86_CR4_DE);
	TRY("mov %%dr4, %%rax");
	TRY("mov %%rax, %%dr5");
	WRITE_REGISTER(cr4, LONG_MODE_CR4);

	WRITE_REGISTER(dr6, 0);
	TRY("mov %%rax, %%dr7; mov %%dr0, %%rdx", .ax = DR7_DETECT);
	TRY("mov %%dr6, %%rax; mov %%dr7, %%rdx");
	WRITE_REGISTER(dr6, 0);
	TRY("mov %%rsi, %%dr0; mov %%rax, %%dr7; incl (%%rsi); nop", .si = (uintptr_t)&watched,
	    .ax = DR7_WRITE_4_BYTES);
	TRY("mov %%dr6, %%rax");
	TRY("lea 1f(%%rip), %%rbx; mov %%rbx, %%dr1; mov %%rax, %%dr7; 1: cpuid", .ax = 0x4);
	TRY("mov %%rax, %%dr7; mov %%dr6, %%rax");
	TRY(".byte 0xf1; nop");
}

static void extended_state(void)
{
	static const uint64_t values[] = { 0,	1,    2,    3,	  5,	 7,
					   0xf, 0x27, 0xe3, 0xe7, 0x207, 1ULL << 32 };

	TRY("xsetbv", .ax = 1);
	WRITE_REGISTER(cr4, LONG_MODE_CR4 | X86_CR4_OSXSAVE);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		TRY("xsetbv; xgetbv; mov %%eax, %%esi; mov $0xd, %%eax; cpuid; mov %%ebx, %%edi",
		    HALVES(values[i]));
	TRY("xsetbv", .ax = 1, .cx = 1);
	TRY("xsetbv; xgetbv", .ax = 1ULL << 32 | 3, .cx = 1ULL << 32);
}

static void other_exits(void)
{
	TRY("invd; wbinvd");
	TRY("rdpmc");
	TRY("monitor", .ax = IMAGE_BASE);
	TRY("vmcall", .ax = 0x12345);
	TRY("vmxoff");
	TRY("getsec");
	TRY("rsm");
	TRY("cpuid", .ax = 0x7fff);
	TRY("cpuid", .ax = 7, .cx = 9);
	TRY("inb %%dx, %%al", .ax = 0x1111111111111111, .dx = UNUSED_PORT);
	TRY("inw %%dx, %%ax", .ax = 0x1111111111111111, .dx = UNUSED_PORT);
	TRY("inl %%dx, %%eax", .ax = 0x1111111111111111, .dx = UNUSED_PORT);
}

void guest_main(void)
{
	observe_all_vectors();
	hide_image_from_ring_3();
	control_registers();
	pcids();
	debug_registers();
	extended_state();
	other_exits();
}
