// SPDX-License-Identifier: GPL-2.0-only
#include "stat/profile.h"

#include <ptvisor/events.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/message.h"

static const struct {
	size_t rows;
	size_t cells;
} limits[TABLES] = {
	[TABLE_CLASSES] = { EXIT_CLASSES, SIZE_MAX },
	[TABLE_REASONS] = { 256, 64 << 10 },
	[TABLE_CAUSES] = { 8192, 128 << 10 },
	[TABLE_SITES] = { 32768, 256 << 10 },
	[TABLE_VCPUS] = { READER_MAX_VCPUS, 128 << 10 },
	[TABLE_HOST_INTERRUPTS] = { 512, 32 << 10 },
	[TABLE_INJECTED] = { 256, 0 },
};

static int compare_rows(const void *left, const void *right)
{
	const struct profile_key *a = left, *b = right;
	int order = compare_numbers(a->place, b->place) ?: compare_numbers(a->reason, b->reason);

	return order ?: cause_compare(&a->cause, &b->cause);
}

struct profile *profile_new(struct log_reader *reader, const struct scope *scope)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile) {
		message("out of memory");
		return NULL;
	}
	profile->reader = reader;
	profile->tracker.reader = reader;
	profile->scope = scope;
	profile->first_time = UINT64_MAX;
	for (enum table_id id = 0; id < TABLES; id++) {
		profile->tables[id].rows = SET_OF(struct profile_row, compare_rows);
		profile->tables[id].budget.spare = limits[id].cells;
	}
	return profile;
}

void profile_free(struct profile *profile)
{
	for (struct profile_table *table = profile->tables; table < profile->tables + TABLES;
	     table++) {
		for (size_t i = 0; i < table->rows.count; i++) {
			struct profile_row *row = table->rows.items[i];

			tally_free(&row->tally);
		}
		tally_free(&table->overflow);
		set_free(&table->rows);
	}
	free(profile);
}

/* NULL after a message. */
static struct tally *find_tally(struct profile *profile, enum table_id id, struct profile_key key)
{
	struct profile_table *table = &profile->tables[id];
	struct profile_row *row = set_find(&table->rows, &key);

	/* So that one instruction that sweeps a frame buffer leaves room for the others. */
	if (!row && id == TABLE_SITES && table->rows.count >= limits[id].rows / 2) {
		key.cause = (struct cause){};
		row = set_find(&table->rows, &key);
	}
	if (!row && table->rows.count == limits[id].rows)
		return &table->overflow;
	if (!row)
		row = set_add(&table->rows, &(struct profile_row){ .key = key });
	return row ? &row->tally : NULL;
}

static int count(struct profile *profile, enum table_id id, struct profile_key key,
		 const struct vm_exit *exit)
{
	struct tally *tally = find_tally(profile, id, key);

	if (!tally)
		return -1;
	tally->count++;
	return exit && exit->timed ?
		       tally_time(tally, exit->duration, &profile->tables[id].budget) :
		       0;
}

static int count_exit(struct profile *profile, const struct vm_exit *exit)
{
	/* KVM reaches one MMIO register through two reasons. */
	const struct profile_key cause = { .reason = exit->cause.kind ? 0 : exit->reason,
					   .cause = exit->cause };
	const struct profile_key site = { exit->rip, exit->reason, exit->cause };

	if (!scope_has(profile->scope, profile->reader, exit->vcpu->pid, exit->vcpu->number,
		       exit->start))
		return 0;
	profile->has_vcpu[exit->vcpu->index] = true;
	profile->guest_time = add_times(profile->guest_time, exit->guest_time);
	profile->first_time = MIN(profile->first_time, exit->start - exit->guest_time);
	profile->last_time = MAX(profile->last_time, exit->start + exit->duration);

	if (count(profile, TABLE_CLASSES, (struct profile_key){ .place = exit->class }, exit))
		return -1;
	if (exit->class != EXIT_COST)
		return exit->class == EXIT_HOST ?
			       count(profile, TABLE_HOST_INTERRUPTS, cause, exit) :
			       0;
	if (count(profile, TABLE_REASONS, (struct profile_key){ .reason = exit->reason }, exit) ||
	    count(profile, TABLE_CAUSES, cause, exit) || count(profile, TABLE_SITES, site, exit))
		return -1;
	return count(profile, TABLE_VCPUS, (struct profile_key){ .place = exit->vcpu->index },
		     exit);
}

static int count_injection(struct profile *profile, const struct log_record *record)
{
	const struct profile_key key = { .cause = { .kind = CAUSE_INTERRUPT,
						    .number = record->data[0] } };

	if (!scope_has(profile->scope, profile->reader, record->pid, record->vcpu, record->time))
		return 0;
	return count(profile, TABLE_INJECTED, key, NULL);
}

int profile_read(struct profile *profile)
{
	const struct log_event *event;
	struct vm_exit exit;

	while ((event = log_reader_next(profile->reader))) {
		if (exit_tracker_add(&profile->tracker, event, &exit) && count_exit(profile, &exit))
			return -1;
		if (event->record.event == PTV_EVENT_INJ_VIRQ &&
		    count_injection(profile, &event->record))
			return -1;
	}
	while (!profile->reader->growing && exit_tracker_drain(&profile->tracker, &exit))
		if (count_exit(profile, &exit))
			return -1;
	return 0;
}
