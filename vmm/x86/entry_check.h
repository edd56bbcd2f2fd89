/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The checks of SDM volume 3, "VM Entries", for an Intel 64 CPU outside SMM. Left out: whether the
 * CPU has SGX, FRED's state, and the loading of the MSR list, which follows the checks.
 */
#ifndef VMM_X86_ENTRY_CHECK_H
#define VMM_X86_ENTRY_CHECK_H

#include "portable.h"
#include "vmm/x86/entry_check_inputs.h"

#define ENTRY_INPUT_ID(name, encoding, of_host) IN_##name,

/* The VMCS's fields come first. */
enum entry_input {
	ENTRY_INPUTS(ENTRY_INPUT_ID) ENTRY_INPUT_COUNT,
	ENTRY_FIELD_COUNT = IN_IA32_VMX_BASIC,
};

struct entry_input_info {
	const char *name;
	u16 encoding; /* of a field */
	bool of_host; /* show its value to nobody who may not know the kernel's addresses */
};

extern const struct entry_input_info entry_inputs[ENTRY_INPUT_COUNT];

struct entry_input_set {
	u64 words[(ENTRY_INPUT_COUNT + 63) / 64];
};

static inline bool entry_set_has(const struct entry_input_set *set, enum entry_input input)
{
	return set->words[input / 64] & BIT_ULL(input % 64);
}

static inline void entry_set_add(struct entry_input_set *set, enum entry_input input)
{
	set->words[input / 64] |= BIT_ULL(input % 64);
}

/* All zero knows nothing. */
struct entry_state {
	u64 values[ENTRY_INPUT_COUNT];
	struct entry_input_set known;
};

static inline void entry_give(struct entry_state *state, enum entry_input input, u64 value)
{
	state->values[input] = value;
	entry_set_add(&state->known, input);
}

/* In the CPU's order, with the way in which it fails the entry. */
enum entry_class {
	ENTRY_CONTROLS, /* VM-instruction error 7 */
	ENTRY_HOST_STATE, /* VM-instruction error 8 */
	ENTRY_GUEST_STATE, /* exit reason 33 */
	ENTRY_CLASS_COUNT,
};

enum entry_verdict {
	ENTRY_PASSED,
	ENTRY_BROKEN,
	ENTRY_NOT_CHECKED
};

/* A rule that holds for several registers has a finding for each. */
struct entry_finding {
	enum entry_verdict verdict;
	enum entry_class class;
	const char *section; /* its title in the manual */
	const char *rule; /* a short name, which no other rule has */
	const char *sentence;
	struct entry_input_set inputs; /* those that the verdict rests on */
};

struct entry_observer {
	void (*see)(struct entry_observer *observer, const struct entry_finding *finding);
};

/*
 * Shows every finding of the class to the observer, if there is one, and returns how many are
 * ENTRY_BROKEN. A rule that comes to an input that is not known is ENTRY_NOT_CHECKED.
 */
unsigned int entry_check(const struct entry_state *state, enum entry_class class,
			 struct entry_observer *observer);

/* The same rules, many times as fast. It takes every value as known. */
bool entry_passes(const struct entry_state *state, enum entry_class class);

#endif
