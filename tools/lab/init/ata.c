// SPDX-License-Identifier: GPL-2.0-only
/* Polled PIO needs no driver in the kernel, and no interrupt disturbs a guest. */
#include "lab/init/ata.h"

#include <sys/io.h>

#include "common/message.h"

/* From the channel's first port. */
enum ata_port {
	ATA_DATA,
	ATA_COUNT = 2,
	ATA_LBA_LOW,
	ATA_LBA_MID,
	ATA_LBA_HIGH,
	ATA_DEVICE,
	ATA_COMMAND,
	ATA_STATUS = ATA_COMMAND,
	ATA_CONTROL = 0x206,
};

enum ata_command {
	ATA_READ_SECTORS = 0x20,
	ATA_WRITE_SECTORS = 0x30
};

#define DEVICE_FIRST_LBA 0xe0
#define CONTROL_NO_INTERRUPT 0x02
#define STATUS_BUSY 0x80
#define STATUS_WANTS_DATA 0x08
#define SECTOR_WORDS (SECTOR_SIZE / sizeof(uint32_t))

static void start(const struct disk *disk, enum ata_command command, uint32_t sector,
		  unsigned int count)
{
	outb(DEVICE_FIRST_LBA | sector >> 24, disk->port + ATA_DEVICE);
	outb(count, disk->port + ATA_COUNT);
	outb(sector, disk->port + ATA_LBA_LOW);
	outb(sector >> 8, disk->port + ATA_LBA_MID);
	outb(sector >> 16, disk->port + ATA_LBA_HIGH);
	outb(command, disk->port + ATA_COMMAND);
}

static int await_sector(const struct disk *disk)
{
	uint8_t status;

	do
		status = inb(disk->port + ATA_STATUS);
	while (status & STATUS_BUSY);
	return status & STATUS_WANTS_DATA ? 0 : fail("the lab's disk failed, status %#x", status);
}

static int ata_read(const struct disk *disk, uint32_t sector, void *data, unsigned int count)
{
	start(disk, ATA_READ_SECTORS, sector, count);
	for (uint32_t *words = data; count--; words += SECTOR_WORDS) {
		if (await_sector(disk))
			return -1;
		insl(disk->port + ATA_DATA, words, SECTOR_WORDS);
	}
	return 0;
}

static int ata_write(const struct disk *disk, uint32_t sector, const void *data, unsigned int count)
{
	start(disk, ATA_WRITE_SECTORS, sector, count);
	for (const uint32_t *words = data; count--; words += SECTOR_WORDS) {
		if (await_sector(disk))
			return -1;
		outsl(disk->port + ATA_DATA, words, SECTOR_WORDS);
	}
	return 0;
}

int ata_open(struct disk *disk, enum link_kind kind)
{
	static const uint16_t ports[LINK_KINDS] = { 0x1f0, 0x170 };

	*disk = (struct disk){ ata_read, ata_write, -1, ports[kind] };
	if (ioperm(disk->port, ATA_CONTROL + 1, 1))
		return fail("cannot reach the lab's disk: %m");
	outb(CONTROL_NO_INTERRUPT, disk->port + ATA_CONTROL);
	return 0;
}
