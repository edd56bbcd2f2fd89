// SPDX-License-Identifier: GPL-2.0-only
#include "common/pvh.h"

#include <gelf.h>
#include <string.h>

#define NOTE_OWNER "Xen"
#define NOTE_PHYS32_ENTRY 18
#define MAX_SEGMENTS 256

static uint32_t entry_in_notes(Elf_Data *notes)
{
	size_t at = 0, owner, value;
	uint32_t entry = 0;
	GElf_Nhdr note;

	while (!entry && (at = gelf_getnote(notes, at, &note, &owner, &value)))
		if (note.n_type == NOTE_PHYS32_ENTRY && note.n_namesz == sizeof(NOTE_OWNER) &&
		    note.n_descsz >= sizeof(entry) &&
		    !memcmp((char *)notes->d_buf + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			memcpy(&entry, (char *)notes->d_buf + value, sizeof(entry));
	return entry;
}

uint32_t pvh_entry(Elf *elf)
{
	uint32_t entry = 0;
	GElf_Phdr segment;

	for (int i = 0; !entry && i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			entry = entry_in_notes(elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
								    segment.p_filesz, ELF_T_NHDR));
	return entry;
}
