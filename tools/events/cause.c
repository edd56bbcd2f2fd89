// SPDX-License-Identifier: GPL-2.0-only
#include "events/cause.h"

#include <inttypes.h>
#include <ptvisor/events.h>

#include "common/set.h"
#include "common/x86.h"
#include "names/cpu.h"
#include "names/devices.h"

static struct cause memory_access(uint64_t address, bool write)
{
	if (address - LOCAL_APIC_BASE < LOCAL_APIC_BYTES)
		return (struct cause){ CAUSE_APIC, write, address - LOCAL_APIC_BASE };
	return (struct cause){ CAUSE_MMIO, write, address };
}

struct cause cause_of_record(const struct log_record *record)
{
	uint32_t event = record->event, first = record->data[0];

	switch (event) {
	case PTV_EVENT_IO_READ:
	case PTV_EVENT_IO_WRITE:
		return (struct cause){ CAUSE_PORT, event == PTV_EVENT_IO_WRITE, first };
	case PTV_EVENT_MSR_READ:
	case PTV_EVENT_MSR_WRITE:
		return (struct cause){ CAUSE_MSR, event == PTV_EVENT_MSR_WRITE, first };
	case PTV_EVENT_CR_READ:
	case PTV_EVENT_CR_WRITE:
		return (struct cause){ CAUSE_CR, event == PTV_EVENT_CR_WRITE, first };
	case PTV_EVENT_CLTS:
	case PTV_EVENT_LMSW:
		return (struct cause){ CAUSE_CR, true, 0 };
	case PTV_EVENT_DR_READ:
	case PTV_EVENT_DR_WRITE:
		return (struct cause){ CAUSE_DR, event == PTV_EVENT_DR_WRITE, first };
	case PTV_EVENT_MMIO_READ:
	case PTV_EVENT_MMIO_WRITE:
		return memory_access(log_wide_word(record, 0), event == PTV_EVENT_MMIO_WRITE);
	case PTV_EVENT_APIC_VALUE:
		return (struct cause){ CAUSE_APIC, record->data[1], first };
	case PTV_EVENT_TDP_FAULT:
		return (struct cause){ .kind = CAUSE_PAGING };
	case PTV_EVENT_CPUID:
		return (struct cause){ .kind = CAUSE_CPUID, .number = first };
	case PTV_EVENT_VMMCALL:
		return (struct cause){ .kind = CAUSE_HYPERCALL, .number = first };
	case PTV_EVENT_EXCEPTION:
		return (struct cause){ .kind = CAUSE_EXCEPTION, .number = first };
	case PTV_EVENT_PAGE_FAULT:
		return (struct cause){ .kind = CAUSE_EXCEPTION, .number = VECTOR_PF };
	case PTV_EVENT_INTR:
		return (struct cause){ .kind = CAUSE_INTERRUPT, .number = first };
	case PTV_EVENT_NMI:
		return (struct cause){ .kind = CAUSE_INTERRUPT, .number = VECTOR_NMI };
	default:
		return (struct cause){};
	}
}

void cause_refine(struct cause *cause, const struct log_record *record)
{
	struct cause told = cause_of_record(record);

	if (told.kind > cause->kind) {
		*cause = told;
	} else if (record->event == PTV_EVENT_CPUID_INDEX && cause->kind == CAUSE_CPUID) {
		cause->kind = CAUSE_SUBLEAF;
		cause->number |= (uint64_t)record->data[0] << 32;
	}
}

int cause_compare(const struct cause *a, const struct cause *b)
{
	return compare_numbers(a->number, b->number) ?:
		       (int)a->kind - (int)b->kind   ?:
						       a->write - b->write;
}

const char *cause_kind_name(enum cause_kind kind)
{
	static const char *const names[] = {
		[CAUSE_NONE] = "other",
		[CAUSE_PAGING] = "paging",
		[CAUSE_EXCEPTION] = "exception",
		[CAUSE_INTERRUPT] = "interrupt",
		[CAUSE_MMIO] = "mmio",
		[CAUSE_APIC] = "apic",
		[CAUSE_CPUID] = "cpuid",
		[CAUSE_SUBLEAF] = "cpuid",
		[CAUSE_CR] = "cr",
		[CAUSE_DR] = "dr",
		[CAUSE_HYPERCALL] = "hypercall",
		[CAUSE_MSR] = "msr",
		[CAUSE_PORT] = "port",
	};

	return names[kind];
}

static struct label named(struct label what, struct label name)
{
	return *name.text ? label("%s: %s", what.text, name.text) : what;
}

struct label cause_label(const struct cause *cause)
{
	const char *access = cause->write ? "write" : "read";
	uint64_t number = cause->number;

	switch (cause->kind) {
	case CAUSE_NONE:
		break;
	case CAUSE_PAGING:
		return label("nested page fault");
	case CAUSE_EXCEPTION:
		return named(label("exception %" PRIu64, number), vector_label(number));
	case CAUSE_INTERRUPT:
		return number == VECTOR_NMI ? label("NMI") : label("vector 0x%02" PRIx64, number);
	case CAUSE_MMIO:
		return named(label("MMIO 0x%" PRIx64 " %s", number, access), mmio_label(number));
	case CAUSE_APIC:
		return named(label("APIC 0x%" PRIx64 " %s", number, access), apic_label(number));
	case CAUSE_CPUID:
		return named(label("CPUID 0x%" PRIx64, number), cpuid_label(number));
	case CAUSE_SUBLEAF:
		return named(label("CPUID 0x%x.%" PRIu64, (uint32_t)number, number >> 32),
			     cpuid_label((uint32_t)number));
	case CAUSE_CR:
		return label("CR%" PRIu64 " %s", number, access);
	case CAUSE_DR:
		return label("DR%" PRIu64 " %s", number, access);
	case CAUSE_HYPERCALL:
		return label("hypercall 0x%" PRIx64, number);
	case CAUSE_MSR:
		return named(label("MSR 0x%" PRIx64 " %s", number, access), msr_label(number));
	case CAUSE_PORT:
		return named(label("port 0x%" PRIx64 " %s", number, access),
			     port_label(number, cause->write));
	}
	return (struct label){};
}
