// SPDX-License-Identifier: GPL-2.0-only
#include "names/places.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void places_read_lines(struct places *places)
{
	places->dwarf = places->symbols.elf ?
				dwarf_begin_elf(places->symbols.elf, DWARF_C_READ, NULL) :
				NULL;
}

void places_open(struct places *places, const struct folder *folder)
{
	symbols_of_recording(&places->symbols, folder);
	places_read_lines(places);
}

void places_close(struct places *places)
{
	dwarf_end(places->dwarf);
	symbols_free(&places->symbols);
}

struct label function_label(const struct places *places, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&places->symbols, address);

	return symbol ? label("%s", symbol->name) : label("0x%" PRIx64, address);
}

struct label instruction_label(const struct places *places, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&places->symbols, address);

	if (!symbol || symbol->address == address)
		return function_label(places, address);
	return label("%s+0x%" PRIx64, symbol->name, address - symbol->address);
}

/* dwarf_addrdie() needs .debug_aranges, which clang does not write. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_CU *at = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static struct source_line call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, number;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct source_line){};
	return (struct source_line){ dwarf_filesrc(files, file, NULL, NULL), number };
}

/* The scopes of an address lead from inlined code to its definition; those of a DIE to its caller. */
static struct source_line outermost_call_site(Dwarf_Die *unit, uint64_t address)
{
	struct source_line line = {};
	Dwarf_Die *inner = NULL, *scopes = NULL;
	int count = dwarf_getscopes(unit, address, &inner) > 0 ?
			    dwarf_getscopes_die(inner, &scopes) :
			    0;

	for (int i = 0; i < count; i++)
		if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine)
			line = call_site(unit, &scopes[i]);
	free(scopes);
	free(inner);
	return line;
}

static const char *relative_path(Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: "";
	size_t size = strlen(folder);

	return size && !strncmp(path, folder, size) && path[size] == '/' ? path + size + 1 : path;
}

static struct source_line own_line(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	struct source_line line = {};

	if (!dwarf_lineno(row, &line.number))
		line.file = dwarf_linesrc(row, NULL, NULL);
	return line;
}

struct source_line places_line(const struct places *places, uint64_t address)
{
	uint64_t linked = address - places->symbols.offset;
	Dwarf_Die unit;

	if (!places->dwarf || !find_unit(places->dwarf, linked, &unit))
		return (struct source_line){};
	return own_line(&unit, linked);
}

struct label line_label(const struct places *places, uint64_t address)
{
	uint64_t linked = address - places->symbols.offset;
	struct source_line line;
	Dwarf_Die unit;

	if (!places->dwarf || !symbols_find(&places->symbols, address) ||
	    !find_unit(places->dwarf, linked, &unit))
		return (struct label){};
	line = outermost_call_site(&unit, linked);
	if (!line.file)
		line = own_line(&unit, linked);
	if (!line.file)
		return (struct label){};
	return label("%s:%d", relative_path(&unit, line.file), line.number);
}
