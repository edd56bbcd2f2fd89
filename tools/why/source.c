// SPDX-License-Identifier: GPL-2.0-only
#include "why/source.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

void source_init(struct source *source, const struct symbols *symbols)
{
	*source = (struct source){ .symbols = *symbols };
	if (!symbols->elf)
		return;
	source->dwarf = dwarf_begin_elf(symbols->elf, DWARF_C_READ, NULL);
	source->eh_frame = dwarf_getcfi_elf(symbols->elf);
}

void source_free(struct source *source)
{
	dwarf_cfi_end(source->eh_frame);
	dwarf_end(source->dwarf);
	symbols_free(&source->symbols);
}

/* Not by dwarf_addrdie(), which needs a table that clang does not write. */
static Dwarf_Line *find_line(Dwarf *dwarf, uint64_t address)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (dwarf_haspc(&die, address) > 0)
			return dwarf_getsrc_die(&die, address);
	return NULL;
}

struct label source_line(const struct source *source, uint64_t address)
{
	Dwarf_Line *line = find_line(source->dwarf, address - source->symbols.offset);
	const char *file = dwarf_linesrc(line, NULL, NULL);
	int number;

	if (!file || dwarf_lineno(line, &number))
		return (struct label){};
	return label("%.60s:%d", basename(file), number);
}

struct label source_function(const struct source *source, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&source->symbols, address);

	return symbol ? label("%.100s", symbol->name) : label("0x%" PRIx64, address);
}

struct label source_place(const struct source *source, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&source->symbols, address);
	struct label place = source_function(source, address), line = source_line(source, address);

	if (symbol && address != symbol->address)
		place = label("%s+%#" PRIx64, place.text, address - symbol->address);
	return line.text[0] ? label("%s (%s)", place.text, line.text) : place;
}

Dwarf_Frame *source_frame(const struct source *source, uint64_t address)
{
	Dwarf_Frame *frame;

	address -= source->symbols.offset;
	if (!dwarf_cfi_addrframe(source->eh_frame, address, &frame) ||
	    !dwarf_cfi_addrframe(dwarf_getcfi(source->dwarf), address, &frame))
		return frame;
	return NULL;
}

const char *source_data_section(const struct source *source, uint64_t address)
{
	Elf *elf = source->symbols.elf;
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
		    address - source->symbols.offset - header.sh_addr < header.sh_size)
			return elf_strptr(elf, names, header.sh_name);
	return NULL;
}
