// SPDX-License-Identifier: GPL-2.0-only
// Bits: 64
/*
 * Causes each event that a guest can cause, in parts between markers. Every instruction that exits
 * has a label, by which tests/system/events_test.c knows its address.
 */
#include "events.h"
#include "runtime/traps.h"

#define KVM_ENOSYS 1000

#define AT(label, text, ...) asm volatile(#label ": " text : : __VA_ARGS__ : "memory")

/* For an instruction that leaves a result in RAX, which starts as "in". */
#define RESULT_AT(label, text, in, ...)                                               \
	({                                                                            \
		unsigned long rax_ = (in);                                            \
		asm volatile(#label ": " text : "+a"(rax_) : __VA_ARGS__ : "memory"); \
		rax_;                                                                 \
	})

#define APIC_WRITE_AT(label, offset, value) \
	AT(label, "movl %0, (%1)", "r"(value), "r"((uintptr_t)APIC_BASE + (offset)))

extern char image_start[], image_end[];
extern const uint64_t page_map[];

static volatile unsigned int interrupts;

static void ports(void)
{
	AT(out_byte, "outb %%al, %%dx", "a"(PORT_VALUE), "d"(UNUSED_PORT));
	AT(out_word, "outw %%ax, %%dx", "a"(PORT_VALUE), "d"(UNUSED_PORT));
	AT(out_long, "outl %%eax, %%dx", "a"(PORT_VALUE), "d"(UNUSED_PORT));
	CHECK_EQUAL(RESULT_AT(in_word, "inw %%dx, %%ax", 0, "d"(UNUSED_PORT)), UINT16_MAX);
	CHECK_EQUAL(RESULT_AT(in_long, "inl %%dx, %%eax", -1, "d"(UNUSED_PORT)), UINT32_MAX);
	AT(out_scratch, "outb %%al, %%dx", "a"(PORT_VALUE), "d"(SCRATCH_PORT));
	CHECK_EQUAL(RESULT_AT(in_scratch, "inb %%dx, %%al", 0, "d"(SCRATCH_PORT)),
		    (uint8_t)PORT_VALUE);
}

static void control_registers(void)
{
	AT(write_cr3, "mov %0, %%cr3", "a"((uintptr_t)SECOND_PAGE_MAP));
	CHECK_EQUAL(RESULT_AT(read_cr3, "mov %%cr3, %0", 0), SECOND_PAGE_MAP);
	AT(write_cr8, "mov %0, %%cr8", "a"(TASK_PRIORITY / 16UL));
	CHECK_EQUAL(RESULT_AT(read_cr8, "mov %%cr8, %0", 0), TASK_PRIORITY / 16);
	AT(write_cr4, "mov %0, %%cr4", "a"(LONG_MODE_CR4 | X86_CR4_OSFXSR));
	AT(write_cr0, "mov %0, %%cr0", "a"(LONG_MODE_CR0 | X86_CR0_TS));
	AT(clear_ts, "clts");
	AT(load_msw, "lmsw %w0", "a"(X86_CR0_PE | X86_CR0_MP));
	CHECK_EQUAL(READ_REGISTER(cr0), LONG_MODE_CR0 | X86_CR0_MP);
}

static void debug_registers(void)
{
	AT(write_dr1, "mov %0, %%dr1", "a"((unsigned long)PORT_VALUE));
	AT(write_dr2, "mov %0, %%dr2", "a"(WIDE_VALUE));
	CHECK_EQUAL(RESULT_AT(read_dr1, "mov %%dr1, %0", 0), PORT_VALUE);
	CHECK_EQUAL(RESULT_AT(read_dr2, "mov %%dr2, %0", 0), WIDE_VALUE);
}

static void msrs(void)
{
	uint32_t low, high;

	AT(write_msr, "wrmsr", INDEX_AND_VALUE(MSR_KERNEL_GS_BASE, WIDE_VALUE));
	asm volatile("read_msr: rdmsr" : "=a"(low), "=d"(high) : "c"(MSR_KERNEL_GS_BASE));
	CHECK_EQUAL((uint64_t)high << 32 | low, WIDE_VALUE);
	CHECK_EQUAL(ATTEMPT("read_unknown_msr: rdmsr", "c"(MSR_UNKNOWN)), VECTOR_GP);
	CHECK_EQUAL(ATTEMPT("write_bad_msr: wrmsr", INDEX_AND_VALUE(MSR_LSTAR, NON_CANONICAL)),
		    VECTOR_GP);
}

static struct cpuid vendor, cache;

static void identification(void)
{
	asm volatile("cpuid_vendor: cpuid"
		     : "=a"(vendor.eax), "=b"(vendor.ebx), "=c"(vendor.ecx), "=d"(vendor.edx)
		     : "a"(0), "c"(0));
	asm volatile("cpuid_cache: cpuid"
		     : "=a"(cache.eax), "=b"(cache.ebx), "=c"(cache.ecx), "=d"(cache.edx)
		     : "a"(CACHE_LEAF), "c"(1));
}

static void faults(void)
{
	CHECK_EQUAL(ATTEMPT("read_missing: testb $1, (%0)", "r"(MISSING_PAGE)), VECTOR_PF);
	CHECK_EQUAL(ATTEMPT("write_missing: movb $1, (%0)", "r"(WIDE_VALUE)), VECTOR_PF);
	CHECK_EQUAL(READ_REGISTER(cr2), WIDE_VALUE);
	CHECK_EQUAL(ATTEMPT("undefined_opcode: ud2"), VECTOR_UD);
	CHECK_EQUAL(ATTEMPT("load_bad_selector: mov %0, %%es", "r"(BAD_SELECTOR)), VECTOR_GP);
	CHECK_EQUAL(last_fault.error_code, BAD_SELECTOR);
}

static void hypercalls(void)
{
	CHECK_EQUAL(RESULT_AT(first_hypercall, "vmcall", HYPERCALL), -KVM_ENOSYS);
	CHECK_EQUAL(RESULT_AT(second_hypercall, "vmcall", HYPERCALL + 1), -KVM_ENOSYS);
}

static void first_touch(void)
{
	AT(read_fresh, "testb $1, 0x123(%0)", "r"((uintptr_t)FRESH_PAGE(0)));
	AT(write_fresh, "movb $1, 0x456(%0)", "r"((uintptr_t)FRESH_PAGE(1)));
	AT(write_touched, "movb $1, (%0)", "r"((uintptr_t)FRESH_PAGE(1)));
}

static void mmio(void)
{
	AT(write_select, "movl %0, (%1)", "r"(IOAPIC_ENTRY(3)), "r"((uintptr_t)IOAPIC_SELECT));
	CHECK_EQUAL(RESULT_AT(read_select, "movl (%1), %k0", 0, "r"((uintptr_t)IOAPIC_SELECT)),
		    IOAPIC_ENTRY(3));
	AT(write_nowhere, "movq %0, (%1)", "r"(WIDE_VALUE), "r"((uintptr_t)UNUSED_MMIO));
	CHECK_EQUAL(RESULT_AT(read_nowhere, "movzwl (%1), %k0", 0, "r"((uintptr_t)UNUSED_MMIO)),
		    UINT16_MAX);
}

static void apic(void)
{
	APIC_WRITE_AT(write_tpr, APIC_TPR, TASK_PRIORITY + 1);
	CHECK_EQUAL(RESULT_AT(read_tpr, "movl (%1), %k0", 0, "r"((uintptr_t)APIC_BASE + APIC_TPR)),
		    TASK_PRIORITY + 1);
}

static void count_interrupt(struct trap_frame *frame)
{
	interrupts++;
	if (frame->vector == TIMER_VECTOR || frame->vector == IPI_VECTOR)
		APIC_WRITE_AT(end_interrupt, APIC_EOI, 0);
}

/* HLT is in the shadow of STI, so it runs however early the timer expires. */
static void halt(void)
{
	APIC_WRITE_AT(start_timer, APIC_TIMER_INITIAL, APIC_TICKS_PER_MS);
	asm volatile("sti; halt_for_timer: hlt; cli" : : : "memory");
}

static DISTINCT void send_ipi(void)
{
	APIC_WRITE_AT(write_icr, APIC_ICR, APIC_TO_SELF | APIC_ASSERT | IPI_VECTOR);
}

static void window(void)
{
	send_ipi();
	asm volatile("sti; nop; window_opens: nop; cli" : : : "memory");
}

/* The first push of each delivery touches a page that the host has not mapped yet. */
static void redelivery(void)
{
	AT(switch_stack, "xchg %0, %%rsp; int_on_fresh_stack: int %1; xchg %0, %%rsp",
	   "r"((uintptr_t)FRESH_PAGE(3)), "i"(SOFT_VECTOR));
	send_ipi();
	AT(switch_stack_again,
	   "xchg %0, %%rsp; sti; nop; window_on_fresh_stack: nop; cli; xchg %0, %%rsp",
	   "r"((uintptr_t)FRESH_PAGE(4)));
}

static void guest_nmi(void)
{
	APIC_WRITE_AT(send_nmi, APIC_ICR, APIC_DELIVER_NMI | APIC_ASSERT);
}

/* Gets the first touch of every page, and the APIC's set-up, out of the way. */
static void warm_up(void)
{
	for (volatile char *page = image_start; page < image_end; page += PAGE_BYTES)
		*page = *page;
	*(volatile char *)(image_end - 1) = image_end[-1];
	*(volatile uint64_t *)SECOND_PAGE_MAP = page_map[0];

	on_trap(TIMER_VECTOR, count_interrupt);
	on_trap(IPI_VECTOR, count_interrupt);
	on_trap(SOFT_VECTOR, count_interrupt);
	on_trap(VECTOR_NMI, count_interrupt);
	apic_enable();
	apic_write(APIC_LVT_TIMER, TIMER_VECTOR);
}

static void print_cpuid(uint32_t leaf, const struct cpuid *result)
{
	print("cpuid");
	print_hex(leaf);
	print_hex(result->eax);
	print_hex(result->ebx);
	print_hex(result->ecx);
	print_hex(result->edx);
	print("\n");
}

void guest_main(void)
{
	static void (*const parts[PARTS])(void) = { FOR_EACH_PART(PART_ROW) };

	warm_up();
	for (enum part part = PART_NONE + 1; part < PARTS; part++) {
		outb(MARKER_PORT, part);
		parts[part]();
		outb(MARKER_PORT, PART_NONE);
	}
	CHECK_EQUAL(interrupts, 5);
	print_cpuid(0, &vendor);
	print_cpuid(CACHE_LEAF, &cache);
}
