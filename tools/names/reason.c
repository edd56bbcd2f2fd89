// SPDX-License-Identifier: GPL-2.0-only
#include "names/reason.h"

#include <asm/kvm.h>
#include <asm/svm.h>
#include <asm/vmx.h>

/* The bits above it are flags. */
#define INTEL_BASIC_REASON 0xffffU

/* Linux's lists have no ranges. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const struct named_range intel[] = { VMX_EXIT_REASONS };
static const struct named_range amd[] = { SVM_EXIT_REASONS };

const char *vendor_name(enum vendor vendor)
{
	return vendor == VENDOR_AMD ? "amd" : "intel";
}

struct label reason_label(enum vendor vendor, uint32_t reason)
{
	uint32_t flags = vendor == VENDOR_INTEL ? reason & ~INTEL_BASIC_REASON : 0;
	const char *name = vendor == VENDOR_INTEL ? RANGE_NAME(intel, reason - flags) :
						    RANGE_NAME(amd, reason);

	if (!name)
		return label("reason 0x%x", reason);
	if (flags == VMX_EXIT_REASONS_FAILED_VMENTRY)
		return label("%s (failed entry)", name);
	return flags ? label("%s (flags 0x%x)", name, flags) : label("%s", name);
}
