/* SPDX-License-Identifier: GPL-2.0-only */
/* An address space, ports or memory, in which devices claim ranges. */
#ifndef TOOLS_BOARD_BUS_H
#define TOOLS_BOARD_BUS_H

#include <stdint.h>

#define BUS_MAX_RANGES 24

struct board;

/*
 * The handlers get the full address. An access wider than the device's registers reaches them in
 * pieces, lowest first; a narrower one is extended with zeros. Without a read handler, reads give
 * all ones. Without a write handler, writes do nothing.
 */
struct bus_device {
	unsigned int register_bytes;
	uint32_t (*read)(struct board *board, uint64_t address);
	void (*write)(struct board *board, uint64_t address, uint32_t value);
};

struct bus_range {
	uint64_t start;
	uint64_t size;
	const struct bus_device *device;
};

struct bus {
	struct board *board;
	struct bus_range ranges[BUS_MAX_RANGES];
	unsigned int count;
	uint64_t unclaimed; /* accesses that reached no device */
	uint64_t first_unclaimed; /* the address of the first */
};

void bus_claim(struct bus *bus, uint64_t start, uint64_t size, const struct bus_device *device);

/* An access belongs to the device at its first byte. Bytes that no device gives read as 0xff. */
void bus_read(struct bus *bus, uint64_t address, uint8_t *data, unsigned int size);
void bus_write(struct bus *bus, uint64_t address, const uint8_t *data, unsigned int size);

#endif
