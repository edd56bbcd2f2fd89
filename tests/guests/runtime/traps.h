/* SPDX-License-Identifier: GPL-2.0-only */
/* Exceptions and interrupts in 32- and 64-bit guests. One that nobody expects fails the guest. */
#ifndef GUESTS_TRAPS_H
#define GUESTS_TRAPS_H

#include "guest.h"

#define NO_FAULT VECTORS

/* Flags that a tracer uses, and that a guest must never find set unless it set them. */
#define STEPPING_FLAGS (X86_EFLAGS_TF | X86_EFLAGS_RF)

struct trap_frame {
	unsigned long vector, error_code, ip, cs, flags;
#if BITS == 64
	unsigned long sp;
#endif
};

typedef void trap_handler(struct trap_frame *frame);

/*
 * Runs assembly text, with optional input operands, up to its end or its first exception.
 * Gives the vector or NO_FAULT, and leaves the exception's frame in last_fault.
 */
#define ATTEMPT(text, ...)                                                                \
	({                                                                                \
		last_fault.vector = NO_FAULT;                                             \
		asm volatile("movl $1f, fault_resume\n" text "\n1: movl $0, fault_resume" \
			     :                                                            \
			     : __VA_ARGS__                                                \
			     : "memory", "cc");                                           \
		last_fault.vector;                                                        \
	})

extern struct trap_frame last_fault;
extern uint32_t fault_resume;

void traps_init(void);
void trap_dispatch(struct trap_frame *frame);

/* NULL brings back the default. */
void on_trap(unsigned int vector, trap_handler *handler);

/* Points a gate straight at assembly code. Every gate is open to ring 3. */
void set_gate(unsigned int vector, uintptr_t entry);
void remove_gate(unsigned int vector);

/* The value that IDTR must have. */
struct table_pointer idt_pointer(void);

#if BITS == 64
/* Makes a vector use the stack that ring 3 enters on, from any ring. */
void use_spare_stack(unsigned int vector);
#endif

#endif
