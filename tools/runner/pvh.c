// SPDX-License-Identifier: GPL-2.0-only
/* Xen's "x86/HVM direct boot ABI", known as PVH. */
#include <gelf.h>
#include <string.h>

#include "runner/heap.h"
#include "runner/segments.h"

#define NOTE_OWNER "Xen"
#define NOTE_PHYS32_ENTRY 18
#define START_MAGIC 0x336ec578U
#define START_VERSION 1
#define CODE_SELECTOR 0x08

struct start_info {
	uint32_t magic, version, flags, nr_modules;
	uint64_t modlist_paddr, cmdline_paddr, rsdp_paddr, memmap_paddr;
	uint32_t memmap_entries, reserved;
};

struct module_entry {
	uint64_t paddr, size, cmdline_paddr, reserved;
};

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

/* 0 if there is none. */
static uint32_t find_entry(const struct image *image)
{
	Elf *elf = image_elf(image);
	uint32_t entry = 0;
	GElf_Phdr segment;

	for (int i = 0; !entry && i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE &&
		    image_holds(image, segment.p_offset, segment.p_filesz))
			entry = entry_in_notes(elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
								    segment.p_filesz, ELF_T_NHDR));
	elf_end(elf);
	return entry;
}

bool is_pvh(const struct image *image)
{
	return find_entry(image);
}

static void put_modules(struct heap *heap, const struct boot_request *request,
			struct start_info *info)
{
	struct module_entry entries[MAX_MODULES + 1];
	struct placed_modules modules;

	modules_list(request, &modules);
	modules_place(request, &modules, heap);
	heap_align(heap, GUEST_PAGE_BYTES);
	for (unsigned int i = 0; i < modules.count; i++) {
		const struct placed_module *module = &modules.list[i];

		entries[i] = (struct module_entry){
			.paddr = module->start,
			.size = module->size,
			.cmdline_paddr = module->args ? heap_put_text(heap, module->args) : 0,
		};
	}
	heap_align(heap, sizeof(uint64_t));
	info->nr_modules = modules.count;
	if (modules.count)
		info->modlist_paddr = heap_put(heap, entries, modules.count * sizeof(*entries));
}

int load_pvh(struct guest_memory *memory, const struct boot_request *request,
	     struct boot_entry *entry)
{
	const struct image *image = &request->kernel;
	const char *line = request->append ?: is_vmlinux(image) ? LINUX_COMMAND_LINE : "";
	struct start_info info = {
		.magic = START_MAGIC,
		.version = START_VERSION,
		.cmdline_paddr = BOOT_COMMAND_LINE,
		.rsdp_paddr = BOOT_ACPI,
	};
	struct loaded_kernel kernel;
	struct heap heap;

	if (load_by_elf(memory, image, find_entry(image), &kernel) ||
	    write_command_line(memory, NULL, line, COMMAND_LINE_MAX))
		return -1;
	heap = heap_after(memory, image, kernel.end);
	put_modules(&heap, request, &info);
	info.memmap_paddr = heap.next;
	info.memmap_entries = heap_put_memory_map(&heap);
	memcpy(memory->bytes + BOOT_INFO, &info, sizeof(info));

	entry->eip = kernel.entry;
	entry->ebx = BOOT_INFO;
	entry->code_selector = CODE_SELECTOR;
	return heap.full ? -1 : 0;
}
