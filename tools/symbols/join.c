// SPDX-License-Identifier: GPL-2.0-only
/*
 * A debug file has all of the section headers, but no code and no .eh_frame. So the result is the
 * program, then the debug file, whose section headers now point into both.
 */
#include "symbols/join.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"
#include "common/x86.h"
#include "symbols/elf.h"

struct joining {
	Elf *program, *debug;
	GElf_Ehdr debug_header;
	int fd;
	uint64_t debug_offset;
	Elf_Scn *last_match; /* both files have their sections in the same order */
};

static bool put(const struct joining *job, const void *bytes, size_t size, uint64_t offset)
{
	while (bytes && size) {
		ssize_t written = pwrite(job->fd, bytes, size, (off_t)offset);

		if (written <= 0)
			return false;
		bytes = (const char *)bytes + written;
		offset += written;
		size -= written;
	}
	return bytes;
}

static bool put_files(struct joining *job)
{
	size_t program_size, debug_size;
	const char *program = elf_rawfile(job->program, &program_size);
	const char *debug = elf_rawfile(job->debug, &debug_size);

	job->debug_offset = roundup(program_size, PAGE_BYTES);
	return put(job, program, program_size, 0) && put(job, debug, debug_size, job->debug_offset);
}

static bool find_contents(struct joining *job, const GElf_Shdr *wanted, GElf_Shdr *found)
{
	for (Elf_Scn *section = job->last_match; (section = elf_nextscn(job->program, section));) {
		if (gelf_getshdr(section, found) && found->sh_addr == wanted->sh_addr &&
		    found->sh_size == wanted->sh_size &&
		    !strcmp(section_name(job->program, found), section_name(job->debug, wanted))) {
			job->last_match = section;
			return found->sh_type == SHT_PROGBITS ||
			       found->sh_type == SHT_X86_64_UNWIND;
		}
	}
	return false;
}

static bool put_section_header(struct joining *job, Elf_Scn *section)
{
	uint64_t offset = job->debug_offset + job->debug_header.e_shoff +
			  elf_ndxscn(section) * job->debug_header.e_shentsize;
	GElf_Shdr header, contents;
	Elf32_Shdr narrow;

	if (!gelf_getshdr(section, &header))
		return false;
	header.sh_offset += job->debug_offset;
	if (header.sh_type == SHT_NOBITS && find_contents(job, &header, &contents)) {
		header.sh_type = contents.sh_type;
		header.sh_offset = contents.sh_offset;
	}
	if (gelf_getclass(job->debug) == ELFCLASS64)
		return put(job, &header, sizeof(header), offset);
	narrow = *elf32_getshdr(section);
	narrow.sh_type = header.sh_type;
	narrow.sh_offset = header.sh_offset;
	return put(job, &narrow, sizeof(narrow), offset);
}

/* The header of either class ends with e_shentsize, e_shnum and e_shstrndx. */
static bool put_file_header(struct joining *job)
{
	const GElf_Ehdr *debug = &job->debug_header;
	const Elf64_Half table[] = { debug->e_shentsize, debug->e_shnum, debug->e_shstrndx };
	const Elf64_Off wide = job->debug_offset + debug->e_shoff;
	const Elf32_Off narrow = wide;

	if (gelf_getclass(job->debug) == ELFCLASS64)
		return put(job, &wide, sizeof(wide), offsetof(Elf64_Ehdr, e_shoff)) &&
		       put(job, table, sizeof(table), offsetof(Elf64_Ehdr, e_shentsize));
	return put(job, &narrow, sizeof(narrow), offsetof(Elf32_Ehdr, e_shoff)) &&
	       put(job, table, sizeof(table), offsetof(Elf32_Ehdr, e_shentsize));
}

static bool join(struct joining *job)
{
	if (!gelf_getehdr(job->debug, &job->debug_header) ||
	    gelf_getclass(job->program) != gelf_getclass(job->debug) || !put_files(job))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(job->debug, section));)
		if (!put_section_header(job, section))
			return false;
	return put_file_header(job);
}

int symbols_join(int program, int debug, const char *path)
{
	struct joining job = { .program = elf_of_file(program),
			       .debug = elf_of_file(debug),
			       .fd = memfd_create("symbols", MFD_CLOEXEC) };
	bool joined = job.fd >= 0 && join(&job);

	elf_end(job.program);
	elf_end(job.debug);
	if (joined)
		return job.fd;
	if (job.fd >= 0)
		close(job.fd);
	return fail("cannot join %s with its debug file", path);
}
