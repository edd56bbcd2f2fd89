// SPDX-License-Identifier: GPL-2.0-only
/* For a recording with neither flow nor memory: the exits are all that is known of its code. */
#include <asm/vmx.h>
#include <ptvisor/events.h>
#include <ptvisor/record.h>
#include <string.h>
#include <sys/param.h>

#include "common/macros.h"
#include "recording/layout.h"
#include "symbols/fit.h"

#define MAX_LOG_BYTES (16 * MIB)
#define MAX_SITES 256
#define REAL_MODE_END MIB /* below it, an exit's address may lack the base of its segment */
#define MIN_MINORITY 3

static const uint8_t io_prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x48, 0x64,
				       0x65, 0x66, 0x67, 0xf2, 0xf3 };
static const uint8_t io_opcodes[] = { 0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5,
				      0xe6, 0xe7, 0xec, 0xed, 0xee, 0xef };

struct exit_check {
	const struct code_pieces *file;
	uint64_t sites[MAX_SITES]; /* each counts once */
	size_t good, bad;
	uint64_t first_bad;
};

static enum fit fit_of(struct code_piece code, const char *opcode)
{
	return code.size >= strlen(opcode) && !memcmp(code.bytes, opcode, strlen(opcode)) ?
		       FIT_GOOD :
		       FIT_FOREIGN;
}

static enum fit fit_of_io(struct code_piece code)
{
	for (size_t i = 0; i < MIN(code.size, sizeof(io_prefixes)); i++) {
		if (memchr(io_opcodes, code.bytes[i], sizeof(io_opcodes)))
			return FIT_GOOD;
		if (!memchr(io_prefixes, code.bytes[i], sizeof(io_prefixes)))
			break;
	}
	return FIT_FOREIGN;
}

static enum fit fit_of_exit(uint32_t reason, struct code_piece code)
{
	switch (reason) {
	case EXIT_REASON_CPUID:
		return fit_of(code, "\x0f\xa2");
	case EXIT_REASON_HLT:
		return fit_of(code, "\xf4");
	case EXIT_REASON_MSR_READ:
		return fit_of(code, "\x0f\x32");
	case EXIT_REASON_MSR_WRITE:
		return fit_of(code, "\x0f\x30");
	case EXIT_REASON_IO_INSTRUCTION:
		return fit_of_io(code);
	default:
		return FIT_UNKNOWN;
	}
}

static void try_exit(struct exit_check *check, uint32_t reason, uint64_t address)
{
	struct code_piece code;
	enum fit fit;

	if (address < REAL_MODE_END || check->good + check->bad == MAX_SITES)
		return;
	code = code_pieces_at(check->file, address);
	fit = code.size && !is_padding(code.bytes[0]) ? fit_of_exit(reason, code) : FIT_UNKNOWN;
	if (fit == FIT_UNKNOWN)
		return;
	for (size_t i = 0; i < check->good + check->bad; i++)
		if (check->sites[i] == address)
			return;

	/* What came before the kernel's first exit was its loader. */
	if (fit == FIT_GOOD && !check->good)
		check->bad = 0;
	check->sites[check->good + check->bad] = address;
	if (fit == FIT_GOOD)
		check->good++;
	else if (!check->bad++)
		check->first_bad = address;
}

static void try_log(struct exit_check *check, const uint32_t *words, size_t count)
{
	if (!count || words[0] != PTV_RECORD_MAGIC)
		return;
	for (size_t at = 1; at < count;) {
		uint32_t head = words[at];
		size_t size = head >> PTV_RECORD_WORDS_SHIFT & PTV_RECORD_WORDS_MASK;

		at += PTV_RECORD_HEADER_BYTES / sizeof(*words);
		if (head & PTV_RECORD_TIMED)
			at += PTV_RECORD_TIME_BYTES / sizeof(*words);
		if ((head & PTV_RECORD_ID_MASK) == PTV_EVENT_VMEXIT && size >= 3 && at + 3 <= count)
			try_exit(check, words[at], (uint64_t)words[at + 2] << 32 | words[at + 1]);
		at += size;
	}
}

struct fit_verdict symbols_fit_exits(const struct fit_subject *subject, const struct folder *folder)
{
	struct exit_check check = { .file = &subject->file };
	struct folder_list list = {};
	unsigned int cpu;

	if (subject->file.count)
		folder_list(folder, &list);
	for (int i = 0; i < list.count; i++) {
		const char *name = list.entries[i]->d_name;
		struct mapping log;

		if (!layout_matches(FILE_LOG, name, &cpu) || folder_map(folder, name, &log))
			continue;
		try_log(&check, (const uint32_t *)log.bytes,
			MIN(log.size, MAX_LOG_BYTES) / sizeof(uint32_t));
		mapping_free(&log);
	}
	folder_list_free(&list);

	/* A kernel may patch in a few such instructions. */
	if (check.bad > check.good || (check.bad >= MIN_MINORITY && check.bad * 4 > check.good))
		return (struct fit_verdict){ FIT_FOREIGN, check.first_bad };
	return (struct fit_verdict){ check.good ? FIT_GOOD : FIT_UNKNOWN, 0 };
}
