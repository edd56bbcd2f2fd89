// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/x86/entry_check_rules.h"

#define INPUT_INFO(name, encoding, of_host) { #name, encoding, of_host },

const struct entry_input_info entry_inputs[ENTRY_INPUT_COUNT] = { ENTRY_INPUTS(INPUT_INFO) };

u64 entry_note_input(struct entry_notes *notes, enum entry_input input)
{
	entry_set_add(&notes->finding.inputs, input);
	if (entry_set_has(&notes->state->known, input))
		return notes->state->values[input];
	notes->finding.verdict = ENTRY_NOT_CHECKED;
	return 0;
}

void entry_note_rule(struct entry_notes *notes, const char *name, const char *sentence, bool broken)
{
	struct entry_finding *finding = &notes->finding;

	finding->rule = name;
	finding->sentence = sentence;
	if (broken && finding->verdict != ENTRY_NOT_CHECKED) {
		finding->verdict = ENTRY_BROKEN;
		notes->broken++;
	}
	if (notes->observer)
		notes->observer->see(notes->observer, finding);
	finding->verdict = ENTRY_PASSED;
	finding->inputs = (struct entry_input_set){};
}

unsigned int entry_check(const struct entry_state *state, enum entry_class class,
			 struct entry_observer *observer)
{
	struct entry_notes notes = { .state = state, .observer = observer, .finding.class = class };
	struct checker checker = { .notes = &notes };

	if (class == ENTRY_CONTROLS)
		entry_check_controls(&checker);
	else if (class == ENTRY_HOST_STATE)
		entry_check_host(&checker);
	else
		entry_check_guest(&checker);
	return notes.broken;
}

bool entry_passes(const struct entry_state *state, enum entry_class class)
{
	if (class == ENTRY_CONTROLS)
		return entry_controls_pass(state);
	return class == ENTRY_HOST_STATE ? entry_host_passes(state) : entry_guest_passes(state);
}
