/* SPDX-License-Identifier: GPL-2.0-only */
/* What the event log says of a vCPU's last moments, in constant memory. */
#ifndef TOOLS_WHY_HISTORY_H
#define TOOLS_WHY_HISTORY_H

#include "log/log_file.h"
#include "why/fault.h"

#define CHAIN_MAX 8
#define HISTORY_RECENT 64

/* An event, and each fault that cut short the delivery of the one before it. */
struct chain {
	struct fault links[CHAIN_MAX];
	unsigned int count;
};

struct exit_sample {
	uint64_t time;
	uint64_t rip;
	uint32_t reason;
	bool has_port;
	bool port_written;
	uint16_t port;
	uint32_t port_value;
};

struct interrupt_sample {
	uint8_t vector;
	bool waited; /* it was due while interrupts were off */
	uint64_t rip;
	uint64_t time;
	uint64_t acknowledged; /* the time of the next EOI, or 0 */
};

/* Zeroed, it has seen nothing. Both rings are indexed by their count, modulo their size. */
struct history {
	uint64_t exits;
	struct exit_sample recent_exits[HISTORY_RECENT];
	uint64_t interrupts;
	struct interrupt_sample recent_interrupts[HISTORY_RECENT];
	struct {
		uint64_t count;
		uint64_t last_time;
	} vectors[VECTOR_COUNT];

	/* The last exception that was injected, and how often in a row it was the same. */
	struct {
		struct fault fault;
		uint64_t rip;
		uint64_t time;
		uint64_t times;
	} exception;

	/* The last EPT violation. */
	uint64_t touched;
	bool touched_by_fetch;

	/* Where it entered the last run of consecutive pages that it was the first to fetch from. */
	uint64_t landing;
	uint64_t landing_end;

	struct chain chain; /* of the last exit */
	bool cut_short; /* that exit came during a delivery */
	bool shut_down; /* by a triple fault. Later records are left out */
	bool ran_again; /* after that, as when a client restarts its guest */
	bool asked_for_power_off;
	bool in_guest;
	bool faulted; /* the last exit has logged its fault */
	struct chain injected; /* what the last entry was to deliver */
};

void history_add(struct history *history, const struct log_record *record);

/* Number 0 is the last. It must be below both the count and HISTORY_RECENT. */
const struct exit_sample *history_exit(const struct history *history, unsigned int age);
const struct interrupt_sample *history_interrupt(const struct history *history, unsigned int age);

#endif
