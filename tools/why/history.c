// SPDX-License-Identifier: GPL-2.0-only
#include "why/history.h"

#include <asm/vmx.h>
#include <ptvisor/events.h>

#include "recording/guest_memory.h"

#define VIOLATION_BY_FETCH 0x4U
#define APIC_EOI 0xb0
#define MSR_X2APIC_EOI 0x80b
#define PIC_MASTER_COMMAND 0x20
#define PIC_COMMAND_KIND 0x38
#define PIC_EOI 0x20

/* Where QEMU's machines have ACPI's control register and the debug exit. */
#define PORT_ACPI_CONTROL 0x604
#define PORT_OLD_ACPI_CONTROL 0xb004
#define ACPI_SLEEP 0x2000
#define PORT_DEBUG_EXIT 0xf4
#define PORT_DEFAULT_DEBUG_EXIT 0x501

const struct exit_sample *history_exit(const struct history *history, unsigned int age)
{
	return &history->recent_exits[(history->exits - 1 - age) % HISTORY_RECENT];
}

const struct interrupt_sample *history_interrupt(const struct history *history, unsigned int age)
{
	return &history->recent_interrupts[(history->interrupts - 1 - age) % HISTORY_RECENT];
}

static struct exit_sample *this_exit(struct history *history)
{
	return &history->recent_exits[(history->exits - 1) % HISTORY_RECENT];
}

static const struct fault *last_link(const struct chain *chain)
{
	return &chain->links[chain->count - 1];
}

/* A chain that is too long keeps its start and its end. */
static void extend(struct chain *chain, struct fault fault)
{
	if (chain->count < CHAIN_MAX)
		chain->count++;
	chain->links[chain->count - 1] = fault;
}

static void take_exit(struct history *history, const struct log_record *record)
{
	history->exits++;
	*this_exit(history) = (struct exit_sample){ .time = record->time,
						    .rip = log_wide_word(record, 1),
						    .reason = record->data[0] };
	history->injected = history->chain;
	history->chain.count = 0;
	history->in_guest = history->cut_short = history->faulted = false;
	history->shut_down = record->data[0] == EXIT_REASON_TRIPLE_FAULT;
}

/* An event that nobody injected comes from the guest's own instruction. */
static void take_redelivery(struct history *history, uint8_t vector)
{
	history->cut_short = true;
	if (history->injected.count && last_link(&history->injected)->vector == vector)
		history->chain = history->injected;
	else
		history->chain =
			(struct chain){ { { .origin = FAULT_SOFTWARE, .vector = vector } }, 1 };
}

static void take_fault(struct history *history, struct fault fault)
{
	struct chain *chain = &history->chain;

	history->shut_down = chain->count && last_link(chain)->origin == FAULT_DOUBLE &&
			     fault.vector >= VECTOR_TS && fault.vector <= VECTOR_PF;
	history->faulted = true;
	extend(chain, fault);
}

static void count_exception(struct history *history)
{
	const struct fault *fault = history->chain.links, *last = &history->exception.fault;
	const struct exit_sample *exit = this_exit(history);

	if (fault->vector != last->vector || fault->address != last->address ||
	    exit->rip != history->exception.rip)
		history->exception.times = 0;
	history->exception.fault = *fault;
	history->exception.rip = exit->rip;
	history->exception.time = exit->time;
	history->exception.times++;
}

static void take_injection(struct history *history, uint8_t vector, uint32_t error)
{
	struct chain *chain = &history->chain;

	if (!history->faulted)
		extend(chain, (struct fault){ .origin = FAULT_BY_PTVISOR,
					      .vector = vector,
					      .error = error });
	else if (vector == VECTOR_DF && last_link(chain)->vector != VECTOR_DF)
		extend(chain, (struct fault){ .origin = FAULT_DOUBLE, .vector = vector });
	if (chain->count == 1)
		count_exception(history);
}

static void take_interrupt(struct history *history, uint8_t vector, uint64_t time)
{
	history->chain = (struct chain){ { { .origin = FAULT_INTERRUPT, .vector = vector } }, 1 };
	history->vectors[vector].count++;
	history->vectors[vector].last_time = time;
	history->recent_interrupts[history->interrupts++ % HISTORY_RECENT] =
		(struct interrupt_sample){
			.vector = vector,
			.waited = this_exit(history)->reason == EXIT_REASON_INTERRUPT_WINDOW,
			.rip = this_exit(history)->rip,
			.time = time,
		};
}

static void take_eoi(struct history *history, uint64_t time)
{
	struct interrupt_sample *last =
		&history->recent_interrupts[(history->interrupts - 1) % HISTORY_RECENT];

	if (!last->acknowledged)
		last->acknowledged = time;
}

static bool is_power_off(uint16_t port, uint32_t value)
{
	if (port == PORT_ACPI_CONTROL || port == PORT_OLD_ACPI_CONTROL)
		return value & ACPI_SLEEP;
	return port == PORT_DEBUG_EXIT || port == PORT_DEFAULT_DEBUG_EXIT;
}

static void take_port_value(struct history *history, const struct log_record *record)
{
	struct exit_sample *exit = this_exit(history);

	exit->has_port = true;
	exit->port = record->data[0];
	exit->port_value = record->data[1];
	history->asked_for_power_off |=
		exit->port_written && is_power_off(exit->port, exit->port_value);
	if (exit->port_written && exit->port == PIC_MASTER_COMMAND &&
	    (exit->port_value & PIC_COMMAND_KIND) == PIC_EOI)
		take_eoi(history, record->time);
}

static void take_violation(struct history *history, const struct log_record *record)
{
	history->touched = log_wide_word(record, 1);
	history->touched_by_fetch = record->data[0] & VIOLATION_BY_FETCH;
	if (!history->touched_by_fetch)
		return;
	if (history->touched != history->landing_end)
		history->landing = this_exit(history)->rip;
	history->landing_end = (history->touched | (PAGE_BYTES - 1)) + 1;
}

static void take_entry(struct history *history, uint64_t time)
{
	history->in_guest = true;

	/* An interrupt that ends a halt has the time of the HLT until here. */
	if (history->chain.count == 1 && history->chain.links->origin == FAULT_INTERRUPT &&
	    history->chain.links->vector != VECTOR_NMI) {
		history->vectors[history->chain.links->vector].last_time = time;
		history->recent_interrupts[(history->interrupts - 1) % HISTORY_RECENT].time = time;
	}
}

void history_add(struct history *history, const struct log_record *record)
{
	const uint32_t *data = record->data;

	if (history->shut_down) {
		history->ran_again |= record->event == PTV_EVENT_VMENTRY;
		return;
	}
	switch (record->event) {
	case PTV_EVENT_VMENTRY:
		take_entry(history, record->time);
		break;
	case PTV_EVENT_VMEXIT:
		take_exit(history, record);
		break;
	case PTV_EVENT_REDELIVER_EVT:
		take_redelivery(history, data[0]);
		break;
	case PTV_EVENT_PAGE_FAULT:
		take_fault(history, (struct fault){ FAULT_BY_CPU, VECTOR_PF, data[0], true,
						    log_wide_word(record, 1) });
		break;
	case PTV_EVENT_EXCEPTION:
		take_fault(history, (struct fault){ .vector = data[0], .error = data[1] });
		break;
	case PTV_EVENT_INJ_EXCEPTION:
		take_injection(history, data[0], data[1]);
		break;
	case PTV_EVENT_INJ_VIRQ:
		take_interrupt(history, data[0], record->time);
		break;
	case PTV_EVENT_INJ_NMI:
		history->chain =
			(struct chain){ { { .origin = FAULT_INTERRUPT, .vector = VECTOR_NMI } },
					1 };
		break;
	case PTV_EVENT_IO_WRITE:
		this_exit(history)->port_written = true;
		break;
	case PTV_EVENT_IO_VALUE:
		take_port_value(history, record);
		break;
	case PTV_EVENT_APIC_VALUE:
		if (data[0] == APIC_EOI && data[1])
			take_eoi(history, record->time);
		break;
	case PTV_EVENT_MSR_WRITE:
		if (data[0] == MSR_X2APIC_EOI)
			take_eoi(history, record->time);
		break;
	case PTV_EVENT_TDP_FAULT:
		take_violation(history, record);
		break;
	default:
		break;
	}
}
