/* SPDX-License-Identifier: GPL-2.0-only */
/* What branches.c shares with its assembly parts. */
#ifndef GUESTS_BRANCHES_H
#define GUESTS_BRANCHES_H

#define SOFT_VECTOR 0x40
#define LEAVE_USER_VECTOR 0x41

#ifndef __ASSEMBLER__
#include <stdint.h>

/* In for the two conditions_*() functions. */
extern uint32_t condition_flags;

/* Every flags image that the assembly parts came across, ORed together. */
extern uint32_t flags_seen;

/* A bit for each of the 16 Jcc that jumped, with JO in bit 15. */
uint16_t conditions_short(void);
uint16_t conditions_near(void);

/* Each of these counts the landmarks that it passes. */
uint16_t counted_loops(void);
uint16_t near_branches(void);
uint16_t far_branches(void);
uint16_t software_interrupts(void);
uint16_t flag_instructions(void);
uint16_t stack_shadows(void);
uint16_t interrupt_shadows(void);
uint16_t segment_wrap(void);
uint16_t user_mode(void);

/* Entries for gates. */
void count_interrupt(void);
void leave_user_mode(void);
#endif

#endif
