// SPDX-License-Identifier: GPL-2.0-only
/* Gathers the guest's code for fit.c. Damage in the recording is left for its readers to report. */
#include "symbols/check.h"

#include <asm/processor-flags.h>
#include <gelf.h>
#include <inttypes.h>
#include <ptvisor/control.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/json_text.h"
#include "common/message.h"
#include "recording/layout.h"
#include "recording/manifest.h"
#include "recording/saved_memory.h"
#include "symbols/fit.h"

#define MAX_SPACES 8
#define MAX_SEGMENTS 16
#define MIN_RECORD_BYTES (PAGE_BYTES / 4) /* a smaller one is a patch, and no version of its page */

struct gathering {
	struct fit_subject subject;
	struct mapping *code_files;
	size_t code_file_count;
	struct saved_memory memory;
	struct kvm_sregs spaces[MAX_SPACES]; /* the vCPUs' address spaces at the end */
	size_t space_count;
};

/* Keeps what has a symbol's start. The piece must be within a page. */
static int add_piece(struct fit_subject *subject, struct code_piece piece)
{
	const struct symbol *symbol = symbols_from(subject->symbols, piece.address);

	if (!piece.bytes || !symbol || symbol->address - piece.address >= piece.size)
		return 0;
	return code_pieces_add(&subject->guest, piece);
}

static int add_records(struct fit_subject *subject, const struct mapping *file)
{
	struct ptv_code_record record;

	for (size_t at = 0; file->size - at >= sizeof(record); at += record.size) {
		memcpy(&record, file->bytes + at, sizeof(record));
		at += sizeof(record);
		if (record.size > MIN(file->size - at, PAGE_BYTES - record.address % PAGE_BYTES))
			break;
		if (record.size >= MIN_RECORD_BYTES &&
		    add_piece(subject, (struct code_piece){ .address = record.address,
							    .bytes = file->bytes + at,
							    .size = record.size }))
			return -1;
	}
	return 0;
}

static int add_code_files(struct gathering *job, const struct folder *folder,
			  const struct folder_list *list)
{
	unsigned int vcpu;

	job->code_files = calloc(list->count + 1, sizeof(*job->code_files));
	if (!job->code_files)
		return fail("out of memory");
	for (int i = 0; i < list->count; i++) {
		struct mapping *file = &job->code_files[job->code_file_count];
		const char *name = list->entries[i]->d_name;

		if (!layout_matches(FILE_CODE, name, &vcpu) || folder_map(folder, name, file))
			continue;
		job->code_file_count++;
		if (add_records(&job->subject, file))
			return -1;
	}
	return 0;
}

static uint64_t register_of(const json_t *state, const char *name)
{
	uint64_t value;

	return manifest_hex(json_object_get(state, name), &value) ? value : 0;
}

/* A vCPU without paging counts only if all are so: beside others, it has not started. */
static void find_spaces(struct gathering *job, const json_t *manifest)
{
	const json_t *states = json_object_get(manifest, "final_state"), *state;
	size_t index;

	json_array_foreach(states, index, state) {
		const struct kvm_sregs space = { .cr0 = register_of(state, "cr0"),
						 .cr3 = register_of(state, "cr3"),
						 .cr4 = register_of(state, "cr4"),
						 .efer = register_of(state, "efer") };

		if (space.cr0 & X86_CR0_PG && job->space_count < MAX_SPACES)
			job->spaces[job->space_count++] = space;
	}
	if (json_array_size(states) && !job->space_count)
		job->space_count = 1;
}

/* NULL also if it cannot be executed: Linux hands the pages of its start-up code to others. */
static const uint8_t *mapped_page(const struct guest_ram *ram, const struct kvm_sregs *space,
				  uint64_t address)
{
	struct page_walk walk = guest_walk(ram, space, address);

	if (walk.result != PAGE_MAPPED || (address > UINT32_MAX && !(space->efer & EFER_LMA)))
		return NULL;
	for (unsigned int i = 0; i < walk.depth; i++)
		if (walk.steps[i].entry & PTE_NX)
			return NULL;
	return ram->page(ram, walk.physical);
}

/* Where the program headers put a page. That still holds if a bug has wrecked the page tables. */
static const uint8_t *loaded_page(const struct guest_ram *ram, const struct symbols *symbols,
				  uint64_t address)
{
	GElf_Phdr header;

	if (symbols->offset)
		return NULL;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(symbols->elf, i, &header); i++) {
		uint64_t physical = address - header.p_vaddr + header.p_paddr;

		if (header.p_type == PT_LOAD && header.p_flags & PF_X && !(physical % PAGE_BYTES) &&
		    address + PAGE_BYTES > header.p_vaddr &&
		    address < header.p_vaddr + header.p_memsz)
			return ram->page(ram, physical);
	}
	return NULL;
}

static int add_memory_page(struct gathering *job, uint64_t address)
{
	const struct guest_ram *ram = &job->memory.ram;
	struct code_piece piece = { .address = address, .size = PAGE_BYTES };
	const uint8_t *loaded = loaded_page(ram, job->subject.symbols, address);

	for (size_t i = 0; i < job->space_count; i++) {
		const uint8_t *last = piece.bytes;

		piece.bytes = mapped_page(ram, &job->spaces[i], address) ?: last;
		if (piece.bytes != last && add_piece(&job->subject, piece))
			return -1;
	}
	if (loaded == piece.bytes)
		return 0;
	piece.bytes = loaded;
	piece.presumed = true;
	return add_piece(&job->subject, piece);
}

static int add_memory(struct gathering *job, const struct folder *folder, const json_t *manifest)
{
	const struct symbols *symbols = job->subject.symbols;
	uint64_t last = 1;

	if (!saved_memory_open_if_sound(&job->memory, folder))
		return 0;
	find_spaces(job, manifest);
	for (size_t i = 0; i < symbols->count; i++) {
		uint64_t page = symbols->sorted[i].address / PAGE_BYTES * PAGE_BYTES;

		if (page != last && add_memory_page(job, page))
			return -1;
		last = page;
	}
	return 0;
}

static int conclude(const struct symbols *symbols, const char *name, struct fit_verdict verdict)
{
	const struct symbol *symbol = symbols_find(symbols, verdict.address);

	if (verdict.fit != FIT_FOREIGN && verdict.fit != FIT_OTHER_BUILD)
		return 0;
	return fail(
		"no symbols: %s does not fit the guest's code at 0x%" PRIx64 " (%s): %s", name,
		verdict.address, symbol ? symbol->name : "no name",
		verdict.fit == FIT_OTHER_BUILD && !symbols->offset ?
			"it is of another build" :
			"it is of another build, or its code ran at another offset or not at all");
}

static int check_gathered(struct gathering *job, const char *name, const struct folder *folder)
{
	json_auto_t *manifest = manifest_is_ours(folder) ? manifest_load(folder) : NULL;
	struct fit_subject *subject = &job->subject;
	struct fit_verdict verdict;
	struct folder_list list;
	bool failed = folder_list(folder, &list) || add_code_files(job, folder, &list) ||
		      add_memory(job, folder, manifest) ||
		      code_pieces_of_symbols(&subject->file, subject->symbols);

	folder_list_free(&list);
	if (failed)
		return -1;
	code_pieces_sort(&subject->guest);
	verdict = symbols_fit_code(subject);
	if (verdict.fit == FIT_UNKNOWN && !json_member_is(manifest, "vendor", "amd"))
		verdict = symbols_fit_exits(subject, folder);
	return conclude(subject->symbols, name, verdict);
}

int symbols_check_recording(const struct symbols *symbols, const char *name,
			    const struct folder *folder)
{
	struct gathering job = { .subject.symbols = symbols };
	int result = check_gathered(&job, name, folder);

	for (size_t i = 0; i < job.code_file_count; i++)
		mapping_free(&job.code_files[i]);
	free(job.code_files);
	saved_memory_close(&job.memory);
	code_pieces_free(&job.subject.file);
	code_pieces_free(&job.subject.guest);
	return result;
}

static int add_pages(struct fit_subject *subject, const struct code_pieces *code)
{
	for (size_t i = 0; i < code->count; i++) {
		for (struct code_piece rest = code->pieces[i]; rest.size;) {
			struct code_piece page = rest;

			page.size = MIN(rest.size, PAGE_BYTES - rest.address % PAGE_BYTES);
			if (add_piece(subject, page))
				return -1;
			rest = code_piece_from(&rest, rest.address + page.size);
		}
	}
	code_pieces_sort(&subject->guest);
	return 0;
}

int symbols_check_code(const struct symbols *symbols, const char *name,
		       const struct code_pieces *code)
{
	struct fit_subject subject = { .symbols = symbols };
	bool failed = add_pages(&subject, code) || code_pieces_of_symbols(&subject.file, symbols) ||
		      conclude(symbols, name, symbols_fit_code(&subject));

	code_pieces_free(&subject.file);
	code_pieces_free(&subject.guest);
	return failed ? -1 : 0;
}
