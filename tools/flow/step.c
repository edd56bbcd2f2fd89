// SPDX-License-Identifier: GPL-2.0-only
#include "flow/step.h"

#include <asm/vmx.h>
#include <inttypes.h>
#include <string.h>

#include "common/colour.h"
#include "events/exits.h"
#include "names/cpu.h"

struct flow_instruction flow_instruction_of(const struct pt_insn *insn)
{
	struct flow_instruction instruction = {
		insn->ip, insn->size, insn->iclass, insn->mode, {}
	};

	memcpy(instruction.bytes, insn->raw, sizeof(insn->raw));
	return instruction;
}

void flow_gap_print(const struct flow_gap *gap, const struct symbols *symbols, FILE *out)
{
	static const char *const causes[] = {
		[GAP_OVERFLOW] = "the PT unit lost track of the guest (OVF)",
		[GAP_UNKNOWN_CODE] = "no code was recorded for ",
		[GAP_NO_PSB] = "the trace is damaged: a PSB is missing",
		[GAP_DAMAGED_TRACE] = "the trace is damaged: ",
		[GAP_DAMAGED_CODE] = "the code file is damaged: the code is unknown from here on",
		[GAP_CUT] = "the trace breaks off",
		[GAP_CS_BASE] = "CS got a base, which this CPU's Intel PT leaves out",
	};

	fprintf(out, "gap near trace offset 0x%" PRIx64 ": %s", gap->offset, causes[gap->cause]);
	if (gap->cause == GAP_UNKNOWN_CODE)
		symbols_print(symbols, gap->address, out);
	if (gap->cause == GAP_DAMAGED_TRACE)
		fputs(pt_errstr(gap->error), out);
}

void flow_gap_print_line(const struct flow_gap *gap, const struct symbols *symbols, FILE *out)
{
	const struct palette *palette = palette_for(out);

	fprintf(out, "%s*** ", palette->bad);
	flow_gap_print(gap, symbols, out);
	fprintf(out, "%s\n", palette->plain);
}

struct label flow_vector_label(struct flow_vector vector)
{
	struct label name = vector_label(vector.number);

	if (vector.kind == VECTOR_UNKNOWN)
		return label("interrupt");
	if (vector.kind == VECTOR_INTERRUPT)
		return label("interrupt 0x%02x", vector.number);
	return *name.text ? name : label("exception %u", vector.number);
}

struct label flow_exit_label(const struct flow_exit *exit)
{
	if (exit->cause.kind == CAUSE_INTERRUPT)
		return label("host interrupt, %s", cause_label(&exit->cause).text);
	return exit_label(VENDOR_INTEL, exit->reason, &exit->cause);
}

bool flow_exit_is_guests(const struct flow_exit *exit)
{
	switch (exit->reason) {
	case EXIT_REASON_EXTERNAL_INTERRUPT:
	case EXIT_REASON_INTERRUPT_WINDOW:
	case EXIT_REASON_NMI_WINDOW:
	case EXIT_REASON_PREEMPTION_TIMER:
		return false;
	case EXIT_REASON_EPT_VIOLATION:
		return exit->cause.kind == CAUSE_MMIO || exit->cause.kind == CAUSE_APIC;
	default:
		return exit->cause.kind != CAUSE_INTERRUPT;
	}
}
