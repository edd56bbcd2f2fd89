/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of the local APIC and the I/O APIC. */
#ifndef GUESTS_APIC_H
#define GUESTS_APIC_H

#include "x86.h"

enum apic_register {
	APIC_ID = 0x20,
	APIC_TPR = 0x80,
	APIC_PPR = 0xa0,
	APIC_EOI = 0xb0,
	APIC_SPURIOUS = 0xf0,
	APIC_ISR = 0x100,
	APIC_IRR = 0x200,
	APIC_ICR = 0x300,
	APIC_LVT_TIMER = 0x320,
	APIC_LVT_PERF = 0x340,
	APIC_LVT_LINT0 = 0x350,
	APIC_TIMER_INITIAL = 0x380,
	APIC_TIMER_CURRENT = 0x390,
	APIC_TIMER_DIVIDE = 0x3e0,
	APIC_SELF_IPI = 0x3f0,
};

#define APIC_ENABLED 0x1ff /* with spurious vector 0xff */
#define APIC_DIVIDE_BY_1 0xb
#define APIC_TICKS_PER_MS 1000000

/* Fields of the ICR, the LVT and the I/O APIC's redirection entries. */
#define APIC_DELIVER_NMI 0x400
#define APIC_DELIVER_EXTINT 0x700
#define APIC_ASSERT 0x4000
#define APIC_REMOTE_IRR 0x4000
#define APIC_LEVEL_TRIGGERED 0x8000
#define APIC_MASKED 0x10000
#define APIC_TIMER_PERIODIC 0x20000
#define APIC_TIMER_DEADLINE 0x40000
#define APIC_TO_SELF 0x40000

#define IOAPIC_SELECT IOAPIC_BASE
#define IOAPIC_WINDOW (IOAPIC_BASE + 0x10)
#define IOAPIC_ENTRY(pin) (0x10 + 2 * (pin))

static inline uint32_t apic_read(enum apic_register offset)
{
	return *mmio32(APIC_BASE + offset);
}

static inline void apic_write(enum apic_register offset, uint32_t value)
{
	asm volatile("movl %1, %0" : "=m"(*mmio32(APIC_BASE + offset)) : "r"(value) : "memory");
}

static inline void apic_enable(void)
{
	apic_write(APIC_SPURIOUS, APIC_ENABLED);
	apic_write(APIC_TIMER_DIVIDE, APIC_DIVIDE_BY_1);
}

static inline void apic_send_self(uint8_t vector)
{
	apic_write(APIC_ICR, APIC_TO_SELF | APIC_ASSERT | vector);
}

#endif
