// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/* Values that a CPU refuses raise #GP and change nothing. Let through, many would hurt the host. */
#include "runtime/traps.h"

#define NON_CANONICAL 0x0123456789abcdefULL
#define RESERVED_HIGH (1ULL << 62)
#define PAT_RESERVED_TYPE 2

#define CHECK_REFUSED(name, flipped_bits)                                                        \
	do {                                                                                     \
		unsigned long old_ = READ_REGISTER(name);                                        \
                                                                                                 \
		CHECK_EQUAL(ATTEMPT("mov %0, %%" #name, "r"(old_ ^ (flipped_bits))), VECTOR_GP); \
		CHECK_EQUAL(READ_REGISTER(name), old_);                                          \
	} while (0)

static void registers(void)
{
	CHECK_REFUSED(cr0, X86_CR0_PE);
	CHECK_REFUSED(cr0, X86_CR0_PG);
	CHECK_REFUSED(cr0, X86_CR0_NW);
	CHECK_REFUSED(cr0, RESERVED_HIGH);
	CHECK_REFUSED(cr3, 1ULL << 55);
	CHECK_REFUSED(cr4, X86_CR4_PAE);
	CHECK_REFUSED(cr4, X86_CR4_LA57);
	CHECK_REFUSED(cr4, RESERVED_HIGH);
	CHECK_REFUSED(cr8, 0x10);
	CHECK_REFUSED(dr6, RESERVED_HIGH);
	CHECK_REFUSED(dr7, RESERVED_HIGH);
}

static void msrs(void)
{
	static const struct {
		uint32_t msr;
		uint64_t value;
	} refused[] = {
		{ MSR_EFER, EFER_LME | RESERVED_HIGH },
		{ MSR_EFER, 0 }, /* LME cannot change while paging is on */
		{ MSR_PAT, PAT_RESERVED_TYPE },
		{ MSR_APIC_BASE, APIC_BASE | RESERVED_HIGH },
		{ MSR_FS_BASE, NON_CANONICAL },
		{ MSR_KERNEL_GS_BASE, NON_CANONICAL },
		{ MSR_LSTAR, NON_CANONICAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		uint64_t old = rdmsr(refused[i].msr);

		CHECK_EQUAL(ATTEMPT("wrmsr", INDEX_AND_VALUE(refused[i].msr, refused[i].value)),
			    VECTOR_GP);
		CHECK_EQUAL(rdmsr(refused[i].msr), old);
	}
	CHECK_EQUAL(ATTEMPT("rdmsr", "c"(MSR_UNKNOWN)), VECTOR_GP);
	CHECK_EQUAL(ATTEMPT("wrmsr", INDEX_AND_VALUE(MSR_UNKNOWN, 0)), VECTOR_GP);
}

/* These exit whatever the guest's CR4.VMXE says. */
static void vmx_instructions(void)
{
	static const uint64_t region = FREE_MEMORY;

	CHECK_EQUAL(ATTEMPT("vmxoff"), VECTOR_UD);
	CHECK_EQUAL(ATTEMPT("vmlaunch"), VECTOR_UD);
	CHECK_EQUAL(ATTEMPT("vmptrld %0", "m"(region)), VECTOR_UD);
	CHECK_EQUAL(ATTEMPT("vmxon %0", "m"(region)), VECTOR_UD);
}

void guest_main(void)
{
	registers();
	msrs();
	vmx_instructions();
}
