// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32 64
/*
 * Calls inside() under each CR3 that a filter for TRACED_ROOT matches, and outside() under others.
 * In 64 bits those differ in their PCIDs. In 32 bits the paging is PAE, where bits 11:5 are address.
 * Its own PT has the same filter, and its trace goes to the serial port.
 */
#include "pcids.h"
#include "rtit.h"
#include "runtime/guest.h"

#define CTL_CR3_FILTER 0x80

#define OUTPUT (TRACED_ROOT + 2 * PAGE_BYTES)
#define DIRECTORY (OUTPUT + PAGE_BYTES)
#define LARGE_PAGE_BYTES 0x200000
#define LARGE_PAGES 8

#define write_control(number, value) \
	asm volatile("mov %0, %%cr" #number : : "r"((uintptr_t)(value)) : "memory")

static DISTINCT void inside(void)
{
	asm volatile("nop");
}

static DISTINCT void outside(void)
{
	asm volatile("nop; nop");
}

static void visit(uintptr_t cr3, void (*function)(void))
{
	write_control(3, cr3);
	function();
}

static void make_root(uintptr_t root, uint64_t entry)
{
	*(volatile uint64_t *)root = entry;
}

#if BITS == 64
#define MATCH (TRACED_ROOT | 0x7e0)
#define NO_FLUSH (1ULL << 63)

/* As under Linux's page-table isolation, the other root is the next page. */
static void set_up_paging(void)
{
	extern uint64_t page_map[];

	make_root(TRACED_ROOT, page_map[0]);
	make_root(TRACED_ROOT + PAGE_BYTES, page_map[0]);
	write_control(4, LONG_MODE_CR4 | X86_CR4_PCIDE);
}

static void visit_all(void)
{
	visit(TRACED_ROOT | 0x20, inside);
	visit((TRACED_ROOT + PAGE_BYTES) | 0x801, outside);
	visit(TRACED_ROOT | 0x801 | NO_FLUSH, inside);
	visit(TRACED_ROOT, inside);
}
#else
#define MATCH (TRACED_ROOT | 0x20)

static void set_up_paging(void)
{
	for (unsigned int i = 0; i < LARGE_PAGES; i++)
		((volatile uint64_t *)DIRECTORY)[i] =
			i * LARGE_PAGE_BYTES | PTE_PRESENT | PTE_WRITABLE | PTE_LARGE;
	for (uintptr_t root = TRACED_ROOT; root <= MATCH + 0x20; root += 0x20)
		make_root(root, DIRECTORY | PTE_PRESENT);
	write_control(3, TRACED_ROOT);
	write_control(4, X86_CR4_PAE);
	write_control(0, X86_CR0_PG | X86_CR0_ET | X86_CR0_PE);
}

static void visit_all(void)
{
	visit(MATCH, inside);
	visit(TRACED_ROOT, outside);
	visit(MATCH | 0x18, inside);
	visit(MATCH + 0x20, outside);
	visit(MATCH, inside);
}
#endif

void guest_main(void)
{
	uintptr_t bytes = OUTPUT, size;

	set_up_paging();
	wrmsr(RTIT_CR3_MATCH, MATCH);
	wrmsr(RTIT_OUTPUT_BASE, OUTPUT);
	wrmsr(RTIT_OUTPUT_MASK_PTRS, PAGE_BYTES - 1);
	wrmsr(RTIT_CTL, CTL_OS | CTL_BRANCH_EN | CTL_CR3_FILTER | CTL_TRACE_EN);
	visit_all();
	wrmsr(RTIT_CTL, 0);

	size = rdmsr(RTIT_OUTPUT_MASK_PTRS) >> 32;
	print("trace cr3");
	print_hex(size);
	print("\n");
	asm volatile("rep outsb" : "+S"(bytes), "+c"(size) : "d"(SERIAL_PORT) : "memory");
}
