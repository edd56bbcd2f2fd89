// SPDX-License-Identifier: GPL-2.0-only
// Bits: 32
/* Prints what its loader has handed over, by Multiboot 1, Multiboot 2 or PVH. Modules are text. */
#include "runtime/guest.h"

#define MULTIBOOT2_BOOTED 0x36d76289
#define PVH_MAGIC 0x336ec578
#define REGION_RAM 1
#define ELF32_SECTION_ADDRESS 12

extern uint32_t multiboot_info;
uint32_t multiboot2_magic;
bool started_by_pvh;

static uint32_t word(uint32_t address)
{
	return *mmio32(address);
}

static void show(const char *label, uint32_t text)
{
	print(label);
	print(text ? (const char *)text : "");
	print("\n");
}

static void show_module(uint32_t line, uint32_t start, uint32_t size)
{
	CHECK_EQUAL(start % PAGE_BYTES, 0);
	show("module: ", line);
	for (uint32_t i = 0; i < size; i++)
		outb(SERIAL_PORT, *(const uint8_t *)(start + i));
}

/* All three maps have a 64-bit start, a 64-bit size and a type. */
static void show_map(uint32_t first, uint32_t end, uint32_t step)
{
	for (uint32_t entry = first; entry < end; entry += step)
		if (word(entry) == IMAGE_BASE && word(entry + 16) == REGION_RAM)
			show("RAM at 1 MiB", 0);
}

static void show_root_pointer(uint32_t address)
{
	if (word(address) == *(const uint32_t *)"RSD ")
		show("ACPI", 0);
}

static void show_multiboot(uint32_t info)
{
	show("Multiboot 1: ", word(info + 16));
	for (uint32_t i = 0, at = word(info + 24); i < word(info + 20); i++, at += 16)
		show_module(word(at + 8), word(at), word(at + 4) - word(at));
	show_map(word(info + 48) + 4, word(info + 48) + word(info + 44), 24);
}

static void show_first_section(uint32_t tag)
{
	uint32_t size = word(tag + 12), headers = tag + 20;
	uint32_t names = word(headers + word(tag + 16) * size + ELF32_SECTION_ADDRESS);

	show("first section: ", names + word(headers + size));
}

static void show_tag(uint32_t tag)
{
	switch (word(tag)) {
	case 1:
		show("Multiboot 2: ", tag + 8);
		break;
	case 3:
		show_module(tag + 16, word(tag + 8), word(tag + 12) - word(tag + 8));
		break;
	case 6:
		show_map(tag + 16, tag + word(tag + 4), word(tag + 8));
		break;
	case 9:
		show_first_section(tag);
		break;
	case 14:
		show_root_pointer(tag + 8);
		break;
	}
}

/* By type, since loaders differ in their order. */
static void show_multiboot2(uint32_t info)
{
	CHECK_EQUAL(multiboot2_magic, MULTIBOOT2_BOOTED);
	for (uint32_t type = 1; type <= 14; type++)
		for (uint32_t tag = info + 8; tag < info + word(info);
		     tag += (word(tag + 4) + 7) & ~7U)
			if (word(tag) == type)
				show_tag(tag);
}

static void show_pvh(uint32_t info)
{
	CHECK_EQUAL(word(info), PVH_MAGIC);
	show("PVH: ", word(info + 24));
	for (uint32_t i = 0, at = word(info + 16); i < word(info + 12); i++, at += 32)
		show_module(word(at + 16), word(at), word(at + 8));
	show_map(word(info + 40), word(info + 40) + 24 * word(info + 48), 24);
	show_root_pointer(word(info + 32));
}

void guest_main(void)
{
	if (started_by_pvh)
		show_pvh(multiboot_info);
	else if (multiboot2_magic)
		show_multiboot2(multiboot_info);
	else
		show_multiboot(multiboot_info);
}
