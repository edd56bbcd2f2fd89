/* SPDX-License-Identifier: GPL-2.0-only */
/* Instructions that C lacks. */
#ifndef GUESTS_X86_H
#define GUESTS_X86_H

#include <asm/processor-flags.h>
#include <stdint.h>

#include "layout.h"

/* Control and debug registers, by name: READ_REGISTER(cr3). */
#define READ_REGISTER(name)                                         \
	({                                                          \
		unsigned long value_;                               \
		asm volatile("mov %%" #name ", %0" : "=r"(value_)); \
		value_;                                             \
	})
#define WRITE_REGISTER(name, value) \
	asm volatile("mov %0, %%" #name : : "r"((unsigned long)(value)) : "memory")

/* The input operands of WRMSR and XSETBV. */
#define INDEX_AND_VALUE(index, value) \
	"c"(index), "a"((uint32_t)(value)), "d"((uint32_t)((uint64_t)(value) >> 32))

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct table_pointer {
	uint16_t limit;
	unsigned long base;
} __attribute__((packed));

static inline void outb(uint16_t port, uint8_t value)
{
	asm volatile("outb %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline void outw(uint16_t port, uint16_t value)
{
	asm volatile("outw %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline uint8_t inb(uint16_t port)
{
	uint8_t value;

	asm volatile("inb %1, %0" : "=a"(value) : "Nd"(port) : "memory");
	return value;
}

static inline volatile uint32_t *mmio32(uintptr_t address)
{
	return (volatile uint32_t *)address;
}

static inline uint64_t rdmsr(uint32_t msr)
{
	uint32_t low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
	return (uint64_t)high << 32 | low;
}

static inline void wrmsr(uint32_t msr, uint64_t value)
{
	asm volatile("wrmsr" : : INDEX_AND_VALUE(msr, value) : "memory");
}

static inline struct cpuid cpuid(uint32_t leaf, uint32_t index)
{
	struct cpuid out;

	asm volatile("cpuid"
		     : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
		     : "a"(leaf), "c"(index));
	return out;
}

static inline uint64_t rdtsc(void)
{
	return __builtin_ia32_rdtsc();
}

static inline void enable_interrupts(void)
{
	asm volatile("sti" : : : "memory");
}

static inline void disable_interrupts(void)
{
	asm volatile("cli" : : : "memory");
}

/* These two are called, and return, with interrupts off. */
static inline void wait_for_interrupt(void)
{
	asm volatile("sti; hlt; cli" : : : "memory");
}

static inline void take_pending_interrupts(void)
{
	asm volatile("sti; nop; nop; cli" : : : "memory");
}

#endif
