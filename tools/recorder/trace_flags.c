// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/trace_flags.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/in_lab.h"
#include "common/macros.h"
#include "common/message.h"
#include "common/quantity.h"
#include "symbols/place.h"

#define CR3_IGNORED_BITS 0x1fULL
#define MAX_FREQUENCY 15

const char trace_flags_help[] =
	"The recording:\n"
	"  -o, --output REC        its folder (default " TRACE_DEFAULT_FOLDER
	"); the one before becomes REC.old\n"
	"      --symbols FILE      where the names are: an ELF file, a System.map or a kallsyms\n"
	"      --symbols-offset N  how far from there a relocated kernel runs: 0xHEX or -0xHEX\n"
	"      --log-buffer SIZE   per host CPU: 2K to 1G (default 4M)\n"
	"      --log-drop          drop records when that is full; by default the guest waits\n"
	"      --no-faults         do not intercept the guest's exceptions\n"
	"      --intercept LIST    also log control or debug registers: cr, dr, cr,dr or all\n"
	"\n"
	"Control flow (on by default only with the CPU's own Intel PT; each --flow-* turns it on):\n"
	"      --flow, --no-flow   trace it, or do not\n"
	"      --flow-only WHAT    kernel or user\n"
	"      --flow-cr3 ADDRESS  only this address space\n"
	"      --flow-range RANGE  only this code: SYMBOL, or FIRST-LAST of two places\n"
	"      --flow-stop RANGE   stop on reaching it; up to four ranges of both kinds together\n"
	"      --flow-start PLACE  start on reaching it: 0xADDRESS, SYMBOL or SYMBOL+OFFSET\n"
	"      --flow-keep-end     a flight recorder: keep only what the buffer holds at the end\n"
	"      --flow-buffer SIZE  per vCPU: a power of two, 4K to 128M (default 2M)\n"
	"      --flow-unit UNIT    best (the default), software or hardware\n"
	"      --flow-code HOW     how the software unit captures code: step (the default) or ept\n"
	"      --flow-packets LIST tsc, mtc[=N], cyc[=N], psb=N, noretcomp, nobranch\n";

struct choice {
	const char *name;
	uint32_t value;
};

/* The tables end with an empty row. */
static const struct choice intercepts[] = {
	{ "cr", PTV_INTERCEPT_CR },
	{ "dr", PTV_INTERCEPT_DR },
	{ "all", PTV_INTERCEPT_CR | PTV_INTERCEPT_DR },
	{},
};

static const struct choice privileges[] = {
	{ "kernel", PTV_FILTER_NO_USER },
	{ "user", PTV_FILTER_NO_KERNEL },
	{},
};

static const struct choice units[] = {
	{ "best", PTV_UNIT_BEST },
	{ "software", PTV_UNIT_SOFTWARE },
	{ "hardware", PTV_UNIT_HARDWARE },
	{},
};

static const struct choice captures[] = { { "step", 0 }, { "ept", PTV_FLOW_CODE_BY_EPT }, {} };

static const struct choice packets[] = {
	{ "tsc", PTV_FLOW_TSC },
	{ "mtc", PTV_FLOW_MTC },
	{ "cyc", PTV_FLOW_CYC },
	{ "psb", 0 },
	{ "noretcomp", PTV_FLOW_NO_RET_COMPRESSION },
	{ "nobranch", PTV_FLOW_NO_BRANCH },
	{},
};

static const struct choice *find_choice(const struct choice *choice, const char *name,
					size_t length)
{
	for (; choice->name; choice++)
		if (strlen(choice->name) == length && !strncmp(choice->name, name, length))
			return choice;
	return NULL;
}

/* Replaces the bits that any of the choices has. */
static bool choose(const struct choice *choices, const char *name, uint32_t *bits)
{
	const struct choice *chosen = find_choice(choices, name, strlen(name));

	if (!chosen)
		return false;
	for (; choices->name; choices++)
		*bits &= ~choices->value;
	*bits |= chosen->value;
	return true;
}

static int parse_intercepts(const char *list, uint32_t *bits)
{
	const char *name = list;

	do {
		size_t length = strcspn(name, ",");
		const struct choice *intercept = find_choice(intercepts, name, length);

		if (!intercept)
			return fail("--intercept takes cr, dr, cr,dr or all, not '%s'", list);
		*bits |= intercept->value;
		name += length;
	} while (*name++);
	return 0;
}

static uint8_t *frequency_of(const struct choice *packet, struct ptv_flow_config *config)
{
	if (packet->value == PTV_FLOW_MTC)
		return &config->mtc_freq;
	if (packet->value == PTV_FLOW_CYC)
		return &config->cyc_thresh;
	return packet->value ? NULL : &config->psb_freq;
}

static int parse_packet(const char *item, struct ptv_flow_config *config)
{
	size_t length = strcspn(item, "=");
	const struct choice *packet = find_choice(packets, item, length);
	uint8_t *frequency = packet ? frequency_of(packet, config) : NULL;
	unsigned int value;

	if (!packet || (item[length] ? !frequency : !packet->value))
		return fail(
			"--flow-packets takes tsc, mtc[=N], cyc[=N], psb=N, noretcomp and nobranch, not '%s'",
			item);
	config->flags |= packet->value;
	if (!item[length])
		return 0;
	if (parse_count(packet->name, item + length + 1, 0, MAX_FREQUENCY, &value))
		return -1;
	*frequency = value;
	return 0;
}

static int parse_packets(const char *list, struct ptv_flow_config *config)
{
	char *rest = strdupa(list);

	while (rest)
		if (parse_packet(strsep(&rest, ","), config))
			return -1;
	return 0;
}

static int parse_flow_buffer(const char *text, struct ptv_flow_config *config)
{
	uint64_t bytes;

	if (parse_size("--flow-buffer", text, PTV_FLOW_MIN_BYTES, PTV_FLOW_MAX_BYTES, &bytes))
		return -1;
	config->buffer_bytes = bytes;
	return powerof2(bytes) ? 0 : fail("--flow-buffer takes a power of two, not '%s'", text);
}

static int parse_log_buffer(const char *text, uint32_t *bytes)
{
	uint64_t size;

	if (parse_size("--log-buffer", text, (uint64_t)PTV_SUBBUF_MIN_COUNT * PTV_SUBBUF_MIN_BYTES,
		       PTV_LOG_MAX_BYTES, &size))
		return -1;
	*bytes = size;
	return 0;
}

static int parse_cr3(const char *text, struct ptv_flow_filter *filter)
{
	uint64_t cr3;

	if (!text_is_address(text, &cr3))
		return fail("--flow-cr3 takes an address such as 0x101000, not '%s'", text);
	filter->flags |= PTV_FILTER_CR3;
	filter->cr3 = cr3 & ~CR3_IGNORED_BITS;
	return 0;
}

static int take_flow_flag(struct ptv_flow_config *config, enum trace_flag flag, const char *value)
{
	switch (flag) {
	case TRACE_FLAG_FLOW_BUFFER:
		return parse_flow_buffer(value, config);
	case TRACE_FLAG_FLOW_KEEP_END:
		config->flags |= PTV_FLOW_KEEP_END;
		return 0;
	case TRACE_FLAG_FLOW_ONLY:
		if (!choose(privileges, value, &config->filter.flags))
			return fail("--flow-only takes kernel or user, not '%s'", value);
		return 0;
	case TRACE_FLAG_FLOW_CR3:
		return parse_cr3(value, &config->filter);
	case TRACE_FLAG_FLOW_UNIT:
		if (!choose(units, value, &config->unit))
			return fail("--flow-unit takes best, software or hardware, not '%s'",
				    value);
		return 0;
	case TRACE_FLAG_FLOW_CODE:
		if (!choose(captures, value, &config->flags))
			return fail("--flow-code takes step or ept, not '%s'", value);
		return 0;
	case TRACE_FLAG_FLOW_PACKETS:
		return parse_packets(value, config);
	default:
		/* Places wait for the symbols. */
		return 0;
	}
}

static int take_flag(struct recorder_options *recorder, enum trace_flag flag, const char *value)
{
	switch (flag) {
	case TRACE_FLAG_SYMBOLS_OFFSET:
		return symbols_parse_offset(value, &recorder->symbols_offset);
	case TRACE_FLAG_LOG_BUFFER:
		return parse_log_buffer(value, &recorder->log_bytes);
	case TRACE_FLAG_LOG_DROP:
		recorder->log_drops = true;
		return 0;
	case TRACE_FLAG_INTERCEPT:
		return parse_intercepts(value, &recorder->intercepts);
	case TRACE_FLAG_NO_FAULTS:
		recorder->intercepts &= ~PTV_INTERCEPT_FAULTS;
		return 0;
	case TRACE_FLAG_NO_FLOW:
		recorder->flow_with_hardware = false;
		return 0;
	default:
		recorder->flow = true;
		return take_flow_flag(&recorder->flow_config, flag, value);
	}
}

void trace_flags_init(struct trace_flags *flags)
{
	*flags = (struct trace_flags){
		.recorder = { .folder = TRACE_DEFAULT_FOLDER,
			      .intercepts = PTV_INTERCEPT_FAULTS,
			      .flow_with_hardware = true },
	};
}

int trace_flags_take(struct trace_flags *flags, enum trace_flag flag, const char *value)
{
	struct recorder_options *recorder = &flags->recorder;

	flags->any_given = true;
	if (flag == TRACE_FLAG_OUTPUT || flag == TRACE_FLAG_SYMBOLS) {
		*(flag == TRACE_FLAG_OUTPUT ? &recorder->folder : &recorder->symbols) = value;
		return 0;
	}
	if (flags->count == TRACE_MAX_FLAGS)
		return fail("more than %d options are about the recording", TRACE_MAX_FLAGS);
	flags->given[flags->count].flag = flag;
	flags->given[flags->count++].value = value;
	if (take_flag(recorder, flag, value))
		return -1;
	if (recorder->flow && !recorder->flow_with_hardware)
		return fail("--no-flow goes with none of the --flow options");
	return 0;
}

static int resolve_places(struct trace_flags *flags, const struct symbols *symbols)
{
	struct ptv_flow_config *config = &flags->recorder.flow_config;
	unsigned int ranges = 0;

	for (unsigned int i = 0; i < flags->count; i++) {
		enum trace_flag flag = flags->given[i].flag;
		const char *value = flags->given[i].value;
		char *addresses = flags->given[i].addresses;
		uint64_t start;

		if (flag == TRACE_FLAG_FLOW_START) {
			if (place_parse("--flow-start", value, symbols, &start))
				return -1;
			config->flags |= PTV_FLOW_START_AT;
			config->start_address = start;
			sprintf(addresses, "0x%" PRIx64, start);
		} else if (flag == TRACE_FLAG_FLOW_RANGE || flag == TRACE_FLAG_FLOW_STOP) {
			bool stop = flag == TRACE_FLAG_FLOW_STOP;
			struct ptv_flow_range *range;

			if (ranges == PTV_FLOW_RANGES)
				return fail("--flow-range and --flow-stop share %d ranges",
					    PTV_FLOW_RANGES);
			range = &config->filter.ranges[ranges++];
			range->kind = stop ? PTV_RANGE_STOP : PTV_RANGE_FILTER;
			if (place_parse_range(stop ? "--flow-stop" : "--flow-range", value, symbols,
					      range))
				return -1;
			sprintf(addresses, "0x%llx-0x%llx", range->first, range->last);
		}
	}
	if (ranges && (config->flags & PTV_FLOW_CODE_BY_EPT))
		return fail("--flow-code ept goes with neither --flow-range nor --flow-stop");
	return 0;
}

int trace_flags_resolve(struct trace_flags *flags)
{
	struct symbols symbols = {};
	int result;

	/* The lab's host has checked the symbols, and has turned each name into its address. */
	if (flags->recorder.symbols && !lab_records_for_host() &&
	    symbols_open(&symbols, flags->recorder.symbols))
		return -1;
	symbols_move(&symbols, flags->recorder.symbols_offset);
	result = resolve_places(flags, &symbols);
	symbols_free(&symbols);
	return result;
}

static unsigned int spell(char **words, enum trace_flag flag, const char *value)
{
	static const struct option options[] = { TRACE_LONG_OPTIONS };
	static char spellings[ARRAY_SIZE(options)][24];
	size_t row = 0;

	while (options[row].val != (int)flag)
		row++;
	snprintf(spellings[row], sizeof(*spellings), "--%s", options[row].name);
	words[0] = spellings[row];
	if (!options[row].has_arg)
		return 1;
	words[1] = (char *)value;
	return 2;
}

unsigned int trace_flags_spell(const struct trace_flags *flags, char *words[TRACE_MAX_WORDS])
{
	unsigned int count = spell(words, TRACE_FLAG_OUTPUT, flags->recorder.folder);

	if (flags->recorder.symbols)
		count += spell(words + count, TRACE_FLAG_SYMBOLS, flags->recorder.symbols);
	for (unsigned int i = 0; i < flags->count; i++)
		count += spell(words + count, flags->given[i].flag,
			       *flags->given[i].addresses ? flags->given[i].addresses :
							    flags->given[i].value);
	return count;
}
