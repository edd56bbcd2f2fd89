// SPDX-License-Identifier: GPL-2.0-only
#include "recording/symbols.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/layout.h"

/* Of several symbols at one address, the one with the highest sum names it. */
enum {
	RANK_PLAIN_NAME = 1, /* linker scripts and aliases favour leading underscores */
	RANK_GLOBAL = 2,
	RANK_FUNCTION = 4,
	RANK_SIZED = 8,
};

struct candidate {
	struct symbol symbol;
	unsigned int rank;
	int index;
};

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

/* Whether the entry names code. */
static bool read_candidate(Elf *elf, const GElf_Sym *entry, size_t names, struct candidate *found)
{
	const char *name = elf_strptr(elf, names, entry->st_name);
	bool function = GELF_ST_TYPE(entry->st_info) == STT_FUNC;
	GElf_Shdr section;
	uint64_t offset;

	if (!name || !*name || (!function && GELF_ST_TYPE(entry->st_info) != STT_NOTYPE))
		return false;
	if (entry->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section))
		return false;
	offset = entry->st_value - section.sh_addr;
	if (!(section.sh_flags & SHF_ALLOC) || offset >= section.sh_size)
		return false;
	if (!function && !(section.sh_flags & SHF_EXECINSTR))
		return false;

	found->symbol = (struct symbol){
		.address = entry->st_value,
		.size = entry->st_size ?: section.sh_size - offset,
		.name = name,
	};
	found->rank = (entry->st_size ? RANK_SIZED : 0) | (function ? RANK_FUNCTION : 0) |
		      (GELF_ST_BIND(entry->st_info) == STB_GLOBAL ? RANK_GLOBAL : 0) |
		      (name[0] == '_' && name[1] == '_' ? 0 : RANK_PLAIN_NAME);
	return true;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->symbol.address != b->symbol.address)
		return a->symbol.address < b->symbol.address ? -1 : 1;
	return a->rank != b->rank ? (int)b->rank - (int)a->rank : a->index - b->index;
}

/* Leaves symbols that do not overlap. */
static void choose(struct symbols *symbols, struct candidate *candidates, size_t count)
{
	const struct candidate *last = NULL;

	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (const struct candidate *next = candidates; next < candidates + count; next++) {
		if (last) {
			uint64_t distance = next->symbol.address - last->symbol.address;
			bool inner_label = (last->rank & RANK_SIZED) &&
					   !(next->rank & RANK_SIZED) &&
					   distance < last->symbol.size;

			if (!distance || inner_label)
				continue;
			symbols->sorted[symbols->count - 1].size = MIN(last->symbol.size, distance);
		}
		symbols->sorted[symbols->count++] = next->symbol;
		last = next;
	}
}

static int read_table(struct symbols *symbols, Elf_Data *table, size_t names)
{
	size_t room = table->d_size / sizeof(Elf32_Sym) + 1;
	struct candidate *candidates = calloc(room, sizeof(*candidates));
	size_t count = 0;
	GElf_Sym entry;

	symbols->sorted = calloc(room, sizeof(*symbols->sorted));
	if (!candidates || !symbols->sorted) {
		free(candidates);
		return fail("out of memory");
	}
	for (int index = 0; gelf_getsym(table, index, &entry); index++)
		if (read_candidate(symbols->elf, &entry, names, &candidates[count]))
			candidates[count++].index = index;
	choose(symbols, candidates, count);
	free(candidates);
	return 0;
}

static int read_elf(struct symbols *symbols, int fd, const char *name)
{
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *table;

	elf_version(EV_CURRENT);
	symbols->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!symbols->elf)
		return fail("no symbols: %s: %s", name, elf_errmsg(-1));
	if (elf_kind(symbols->elf) != ELF_K_ELF || elf_cntl(symbols->elf, ELF_C_FDREAD))
		return fail("no symbols: %s is not an ELF file", name);
	section = find_section(symbols->elf, SHT_SYMTAB, &header);
	if (!section)
		section = find_section(symbols->elf, SHT_DYNSYM, &header);
	if (!section)
		return fail("no symbols: %s has no symbol table", name);
	table = elf_getdata(section, NULL);
	if (!table)
		return fail("no symbols: %s: %s", name, elf_errmsg(-1));
	return read_table(symbols, table, header.sh_link);
}

int symbols_load(struct symbols *symbols, int fd, const char *name)
{
	*symbols = (struct symbols){};
	if (read_elf(symbols, fd, name)) {
		symbols_free(symbols);
		return -1;
	}
	return 0;
}

void symbols_of_recording(struct symbols *symbols, const struct folder *folder)
{
	int fd = folder_has(folder, SYMBOLS_FILE) ? folder_read(folder, SYMBOLS_FILE) : -1;

	*symbols = (struct symbols){};
	if (fd < 0)
		return;
	symbols_load(symbols, fd, SYMBOLS_FILE);
	close(fd);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->sorted);
	elf_end(symbols->elf);
	*symbols = (struct symbols){};
}

static int compare_address(const void *key, const void *element)
{
	const struct symbol *symbol = element;
	uint64_t address = *(const uint64_t *)key;

	if (address < symbol->address)
		return -1;
	return address - symbol->address >= symbol->size;
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	if (!symbols->count)
		return NULL;
	return bsearch(&address, symbols->sorted, symbols->count, sizeof(*symbols->sorted),
		       compare_address);
}

void symbols_print(const struct symbols *symbols, uint64_t address, FILE *out)
{
	const struct symbol *symbol = symbols_find(symbols, address);

	if (!symbol) {
		fprintf(out, "0x%" PRIx64, address);
		return;
	}
	put_text(out, symbol->name);
	if (address != symbol->address)
		fprintf(out, "+0x%" PRIx64, address - symbol->address);
}
