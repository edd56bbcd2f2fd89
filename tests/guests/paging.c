// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* 32-bit and PAE paging. Code, data and the APIC are used at addresses that only paging gives. */
#include "runtime/apic.h"
#include "runtime/traps.h"

#define WRITABLE (PTE_PRESENT | PTE_WRITABLE)
#define PAE_NO_EXECUTE (1ULL << 63)
#define PF_PRESENT 0x1
#define PF_WRITE 0x2

/* The top gigabyte starts with a second view of RAM, and has a table of small pages at 4 MiB. */
#define HIGH_HALF 0xc0000000U
#define SMALL_PAGES (HIGH_HALF + (4 << 20))
#define SMALL_PAGE(n) (SMALL_PAGES + (n)*PAGE_BYTES)

enum small_page {
	DATA_PAGE,
	READ_ONLY_PAGE,
	APIC_PAGE,
	ABSENT_PAGE
};

#define PAGE_ALIGNED __attribute__((aligned(PAGE_BYTES)))

static uint32_t directory[1024] PAGE_ALIGNED, table[1024] PAGE_ALIGNED;
static uint64_t pae_low[512] PAGE_ALIGNED, pae_high[512] PAGE_ALIGNED, pae_table[512] PAGE_ALIGNED;
static uint64_t pae_roots[2][4] PAGE_ALIGNED;

static const uint32_t small_pages[] = {
	[DATA_PAGE] = FREE_MEMORY | WRITABLE,
	[READ_ONLY_PAGE] = FREE_MEMORY | PTE_PRESENT,
	[APIC_PAGE] = APIC_BASE | WRITABLE,
};

static DISTINCT uint32_t through_apic(uint32_t priority)
{
	*mmio32(SMALL_PAGE(APIC_PAGE) + APIC_TPR) = priority;
	return *mmio32(SMALL_PAGE(APIC_PAGE) + APIC_PPR);
}

static void use_mappings(uint32_t value)
{
	uint32_t (*high_function)(uint32_t) = (void *)(HIGH_HALF + (uintptr_t)through_apic);

	*mmio32(SMALL_PAGE(DATA_PAGE)) = value;
	CHECK_EQUAL(*mmio32(SMALL_PAGE(READ_ONLY_PAGE)), value);
	CHECK_EQUAL(high_function(value), value);

	CHECK_EQUAL(ATTEMPT("incl (%0)", "r"(SMALL_PAGE(READ_ONLY_PAGE))), VECTOR_PF);
	CHECK_EQUAL(last_fault.error_code, PF_PRESENT | PF_WRITE);
	CHECK_EQUAL(READ_REGISTER(cr2), SMALL_PAGE(READ_ONLY_PAGE));

	/* The hypervisor has to raise this one itself. */
	CHECK_EQUAL(ATTEMPT("outsb", "S"(SMALL_PAGE(ABSENT_PAGE)), "d"(UNUSED_PORT)), VECTOR_PF);
	CHECK_EQUAL(last_fault.error_code, 0);
	CHECK_EQUAL(READ_REGISTER(cr2), SMALL_PAGE(ABSENT_PAGE));
}

static void start_paging(uintptr_t root, unsigned long features)
{
	WRITE_REGISTER(cr0, READ_REGISTER(cr0) & ~X86_CR0_PG);
	WRITE_REGISTER(cr4, features);
	WRITE_REGISTER(cr3, root);
	WRITE_REGISTER(cr0, READ_REGISTER(cr0) | X86_CR0_PG | X86_CR0_WP);
}

static void two_levels(void)
{
	directory[0] = PTE_LARGE | WRITABLE;
	directory[HIGH_HALF >> 22] = PTE_LARGE | WRITABLE;
	directory[SMALL_PAGES >> 22] = (uintptr_t)table | WRITABLE;
	for (size_t i = 0; i < ARRAY_SIZE(small_pages); i++)
		table[i] = small_pages[i];

	start_paging((uintptr_t)directory, X86_CR4_PSE);
	use_mappings(0x10);
	CHECK(table[DATA_PAGE] & PTE_DIRTY);
}

static void pae(void)
{
	pae_roots[0][0] = pae_roots[1][0] = (uintptr_t)pae_low | PTE_PRESENT;
	pae_roots[1][HIGH_HALF >> 30] = (uintptr_t)pae_high | PTE_PRESENT;
	pae_low[0] = pae_high[0] = PTE_LARGE | WRITABLE;
	pae_high[(SMALL_PAGES - HIGH_HALF) >> 21] = (uintptr_t)pae_table | WRITABLE;
	for (size_t i = 0; i < ARRAY_SIZE(small_pages); i++)
		pae_table[i] = small_pages[i] | PAE_NO_EXECUTE;

	wrmsr(MSR_EFER, EFER_NXE);
	start_paging((uintptr_t)pae_roots[0], X86_CR4_PAE);
	CHECK_EQUAL(ATTEMPT("testb $1, (%0)", "r"(HIGH_HALF)), VECTOR_PF);
	WRITE_REGISTER(cr3, pae_roots[1]); /* not at the start of a page */
	use_mappings(0x20);
	CHECK(pae_table[DATA_PAGE] & PTE_DIRTY);

	CHECK_EQUAL(ATTEMPT("jmp *%0", "r"(SMALL_PAGE(DATA_PAGE))), VECTOR_PF);
	CHECK_EQUAL(last_fault.ip, SMALL_PAGE(DATA_PAGE));

	pae_roots[0][1] = PTE_PRESENT | PTE_WRITABLE; /* reserved at this level */
	CHECK_EQUAL(ATTEMPT("mov %0, %%cr3", "r"(pae_roots[0])), VECTOR_GP);
	CHECK_EQUAL(READ_REGISTER(cr3), (uintptr_t)pae_roots[1]);
}

void guest_main(void)
{
	two_levels();
	pae();
	report_executions((uintptr_t)through_apic, 0);
	report_executions(HIGH_HALF + (uintptr_t)through_apic, 2);
}
