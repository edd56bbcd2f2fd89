// SPDX-License-Identifier: GPL-2.0-only
#include "board/bus.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

void bus_claim(struct bus *bus, uint64_t start, uint64_t size, const struct bus_device *device)
{
	assert(bus->count < BUS_MAX_RANGES);
	bus->ranges[bus->count++] = (struct bus_range){ start, size, device };
}

/* Finds the device, and cuts the access at the end of its range. */
static const struct bus_device *route(struct bus *bus, uint64_t address, unsigned int *size)
{
	for (unsigned int i = 0; i < bus->count; i++) {
		const struct bus_range *range = &bus->ranges[i];
		uint64_t offset = address - range->start;

		if (offset < range->size) {
			*size = MIN(*size, range->size - offset);
			return range->device;
		}
	}
	if (!bus->unclaimed++)
		bus->first_unclaimed = address;
	return NULL;
}

void bus_read(struct bus *bus, uint64_t address, uint8_t *data, unsigned int size)
{
	const struct bus_device *device;

	memset(data, 0xff, size);
	device = route(bus, address, &size);
	if (!device || !device->read)
		return;
	for (unsigned int done = 0; done < size; done += device->register_bytes) {
		uint32_t value = device->read(bus->board, address + done);

		memcpy(data + done, &value, MIN(device->register_bytes, size - done));
	}
}

void bus_write(struct bus *bus, uint64_t address, const uint8_t *data, unsigned int size)
{
	const struct bus_device *device = route(bus, address, &size);

	if (!device || !device->write)
		return;
	for (unsigned int done = 0; done < size; done += device->register_bytes) {
		uint32_t value = 0;

		memcpy(&value, data + done, MIN(device->register_bytes, size - done));
		device->write(bus->board, address + done, value);
	}
}
