// SPDX-License-Identifier: GPL-2.0-only
/*
 * A small 32-bit kernel with something to show in each view of a recording: it asks the CPU about
 * itself, takes a page fault and repairs it, recurses, and prints to the serial port.
 */
#include <stdint.h>

#define SERIAL_PORT 0x3f8
#define EXIT_PORT 0xf4
#define MSR_APIC_BASE 0x1b

#define CR0_PAGING 0x80000000
#define CR4_LARGE_PAGES 0x10
#define LARGE_PAGE_SHIFT 22
#define LARGE_PAGE_FLAGS 0x83 /* present, writable, 4 MiB */

#define CODE_SELECTOR 8
#define PAGE_FAULT 14
#define INTERRUPT_GATE 0x8e00

#define HEAP 0x800000 /* not mapped until it is used */

struct gate {
	uint16_t entry_low, selector, type, entry_high;
};

/* These meet boot.S. */
void kernel_main(void);
void page_fault_entry(void);
void handle_page_fault(void);

static uint32_t page_directory[1024] __attribute__((aligned(4096)));
static struct gate idt[PAGE_FAULT + 1];

static void outb(uint16_t port, uint8_t value)
{
	asm volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static void print(const char *text)
{
	while (*text)
		outb(SERIAL_PORT, *text++);
}

static void print_line(const char *label, uint32_t value)
{
	char digits[] = " 0x00000000\n";

	for (char *digit = &digits[10]; value; value >>= 4)
		*digit-- = "0123456789abcdef"[value & 15];
	print(label);
	print(digits);
}

static uint32_t cpu_signature(void)
{
	uint32_t eax = 1;

	asm volatile("cpuid" : "+a"(eax) : : "ebx", "ecx", "edx");
	return eax;
}

static uint32_t read_msr(uint32_t msr)
{
	uint32_t low;

	asm volatile("rdmsr" : "=a"(low) : "c"(msr) : "edx");
	return low;
}

static void map_page(uint32_t address)
{
	uint32_t index = address >> LARGE_PAGE_SHIFT;

	page_directory[index] = index << LARGE_PAGE_SHIFT | LARGE_PAGE_FLAGS;
}

void handle_page_fault(void)
{
	uint32_t address;

	asm volatile("mov %%cr2, %0" : "=r"(address));
	map_page(address);
}

static void catch_page_faults(void)
{
	uint32_t entry = (uintptr_t)page_fault_entry;
	struct __attribute__((packed)) {
		uint16_t limit;
		struct gate *base;
	} idt_pointer = { sizeof(idt) - 1, idt };

	idt[PAGE_FAULT] = (struct gate){ entry, CODE_SELECTOR, INTERRUPT_GATE, entry >> 16 };
	asm volatile("lidt %0" : : "m"(idt_pointer) : "memory");
}

static void start_paging(void)
{
	uint32_t cr0;

	catch_page_faults();
	map_page(0);
	asm volatile("mov %0, %%cr3" : : "r"(page_directory) : "memory");
	asm volatile("mov %0, %%cr4" : : "r"(CR4_LARGE_PAGES));
	asm volatile("mov %%cr0, %0" : "=r"(cr0));
	asm volatile("mov %0, %%cr0" : : "r"(cr0 | CR0_PAGING) : "memory");
}

static uint32_t factorial(uint32_t n)
{
	return n > 1 ? n * factorial(n - 1) : 1;
}

static uint32_t use_heap(void)
{
	volatile uint32_t *heap = (uint32_t *)HEAP;

	*heap = factorial(5);
	return *heap;
}

void kernel_main(void)
{
	uint32_t signature = cpu_signature();
	uint32_t apic_base = read_msr(MSR_APIC_BASE);
	uint32_t result;

	start_paging();
	result = use_heap();

	print_line("CPU signature ", signature);
	print_line("APIC base     ", apic_base);
	print_line("5! on the heap", result);
	outb(EXIT_PORT, 0);
}
