/* SPDX-License-Identifier: GPL-2.0-only */
/* The cases of the parity guests. They expect nothing: they report what happened. */
#ifndef GUESTS_OBSERVE_H
#define GUESTS_OBSERVE_H

#include "observation.h"
#include "runtime/traps.h"

#define DATA_BASE (BITS == 16 ? REAL_SEGMENT << 4 : 0)
#define LAST_VECTOR 0x70
#define SYSTEM_FLAGS (STEPPING_FLAGS | X86_EFLAGS_IF | X86_EFLAGS_AC)

static struct observation seen;
static uint32_t case_start, case_end;

/*
 * Runs assembly text, up to its end or its first event, with registers as in ".ax = 1". It starts
 * and ends with interrupts off.
 */
#define TRY(code, ...)                                                                    \
	do {                                                                              \
		struct case_registers in_ = { __VA_ARGS__ };                              \
		unsigned long ax_ = in_.ax, cx_ = in_.cx, dx_ = in_.dx;                   \
		unsigned long si_ = in_.si, di_ = in_.di;                                 \
                                                                                          \
		asm volatile("movl $8f, %[start]; movl $9f, %[end]\n8: " code "\n9: cli"  \
			     : "+a"(ax_), "+c"(cx_), "+d"(dx_), "+S"(si_),                \
			       "+D"(di_), [start] "=m"(case_start), [end] "=m"(case_end)  \
			     :                                                            \
			     : "bx", "memory", "cc");                                     \
		observe(code, &in_, &(struct case_registers){ ax_, cx_, dx_, si_, di_ }); \
	} while (0)

#define SHOW(expression)                                 \
	observe(#expression, &(struct case_registers){}, \
		&(struct case_registers){ .ax = (expression) })

#define HALVES(value) .ax = (uint32_t)(value), .dx = (uint64_t)(value) >> 32

static inline void observe(const char *text, const struct case_registers *before,
			   const struct case_registers *after)
{
	seen.text = DATA_BASE + (uintptr_t)text;
	seen.before = *before;
	seen.after = *after;
	asm volatile("outl %0, %1"
		     :
		     : "a"((uint32_t)(DATA_BASE + (uintptr_t)&seen)), "N"(OBSERVATION_PORT)
		     : "memory");
	seen.events = 0;
}

static inline void end_case(struct trap_frame *frame)
{
	if (!seen.events++) {
		seen.vector = frame->vector;
		seen.error_code = frame->error_code;
		seen.offset = frame->ip - case_start;
		seen.flags = frame->flags & SYSTEM_FLAGS;
		seen.cr2 = frame->vector == VECTOR_PF ? READ_REGISTER(cr2) : 0;
	}
	frame->ip = case_end;
	frame->flags &= ~SYSTEM_FLAGS;
}

#if BITS != 16
static inline void observe_all_vectors(void)
{
	for (unsigned int vector = 0; vector <= LAST_VECTOR; vector++)
		on_trap(vector, end_case);
}
#endif

#if BITS == 64
extern uint64_t page_directories[];

static inline uint64_t *ram_directory(void)
{
	return (uint64_t *)(page_directories[0] & -PAGE_BYTES);
}

/* SMEP and SMAP would stop a guest whose own pages are open to ring 3, as the runtime's are. */
static inline void hide_image_from_ring_3(void)
{
	ram_directory()[0] &= ~PTE_USER;
	WRITE_REGISTER(cr3, READ_REGISTER(cr3));
}
#endif

#endif
