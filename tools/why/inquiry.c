// SPDX-License-Identifier: GPL-2.0-only
#include "why/inquiry.h"

#include <stdarg.h>
#include <stdio.h>

static bool is_seen(const struct inquiry *inquiry, enum exception_vector vector, uint32_t error)
{
	uint32_t ignored = vector == VECTOR_PF ? 0 : ERROR_EXTERNAL;

	if (!inquiry->seen)
		return true;
	if (inquiry->seen->vector != vector)
		return false;
	/* Real mode has no error codes. */
	return !(inquiry->cpu->sregs.cr0 & X86_CR0_PE) ||
	       !((inquiry->seen->error ^ error) & ~ignored);
}

bool predict(struct inquiry *inquiry, enum exception_vector vector, uint32_t error,
	     const char *diagnosis, const char *format, ...)
{
	struct reason *reason = &inquiry->reason;
	va_list args;

	if (reason->diagnosis || !is_seen(inquiry, vector, error))
		return false;
	reason->diagnosis = diagnosis;
	reason->culprit = CULPRIT_GUEST;
	reason->fault = (struct fault){ .vector = vector, .error = error };
	va_start(args, format);
	vsnprintf(reason->text.text, sizeof(reason->text.text), format, args);
	va_end(args);
	return true;
}

void add_detail(struct inquiry *inquiry, const char *heading, struct label detail)
{
	inquiry->reason.detail_heading = label("%s", heading);
	inquiry->reason.detail = detail;
}

/* In the order of the manual's "Priority Among Concurrent Events". */
struct reason explain_instruction(const struct cpu *cpu, const struct fault *seen)
{
	struct inquiry inquiry = { .cpu = cpu, .seen = seen };

	cpu_decode(cpu, cpu_code_address(cpu), &inquiry.instruction);
	check_fetch(&inquiry);
	check_opcode(&inquiry);
	if (inquiry.instruction.valid) {
		check_operands(&inquiry);
		check_transfer(&inquiry);
		check_control_write(&inquiry);
		check_msr(&inquiry);
		check_arithmetic(&inquiry);
	}
	check_seen_page_fault(&inquiry);
	return inquiry.reason;
}

struct reason explain_delivery(const struct cpu *cpu, const struct fault *event,
			       const struct fault *seen)
{
	struct inquiry inquiry = { .cpu = cpu, .seen = seen };

	check_delivery(&inquiry, event);
	check_seen_page_fault(&inquiry);
	return inquiry.reason;
}
