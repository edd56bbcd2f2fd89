// SPDX-License-Identifier: GPL-2.0-only
#include "why/fault.h"

#include "names/cpu.h"

struct label fault_name(const struct fault *fault)
{
	struct label name = vector_label(fault->vector);

	if (fault->origin == FAULT_SOFTWARE)
		return label("INT %#x", fault->vector);
	if (fault->origin == FAULT_INTERRUPT && fault->vector != VECTOR_NMI)
		return label("interrupt %#x", fault->vector);
	return name.text[0] ? label("%.3s", name.text) : label("exception %u", fault->vector);
}

struct label fault_label(const struct fault *fault)
{
	bool has_code = fault->origin <= FAULT_BY_PTVISOR &&
			((fault->vector >= VECTOR_TS && fault->vector <= VECTOR_PF) ||
			 fault->vector == VECTOR_AC);

	return has_code ? label("%s(%#x)", fault_name(fault).text, fault->error) :
			  fault_name(fault);
}
