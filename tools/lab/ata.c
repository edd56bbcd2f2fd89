// SPDX-License-Identifier: GPL-2.0-only
/* Polled PIO needs no driver in the kernel, and no interrupt disturbs a guest. */
#include "lab/ata.h"

#include <sys/io.h>

#include "common/message.h"

enum ata_port {
	ATA_DATA = 0x1f0,
	ATA_COUNT = 0x1f2,
	ATA_LBA_LOW,
	ATA_LBA_MID,
	ATA_LBA_HIGH,
	ATA_DEVICE,
	ATA_COMMAND,
	ATA_STATUS = ATA_COMMAND,
	ATA_CONTROL = 0x3f6,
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

static void start(enum ata_command command, uint32_t sector, unsigned int count)
{
	outb(DEVICE_FIRST_LBA | sector >> 24, ATA_DEVICE);
	outb(count, ATA_COUNT);
	outb(sector, ATA_LBA_LOW);
	outb(sector >> 8, ATA_LBA_MID);
	outb(sector >> 16, ATA_LBA_HIGH);
	outb(command, ATA_COMMAND);
}

static int await_sector(void)
{
	uint8_t status;

	do
		status = inb(ATA_STATUS);
	while (status & STATUS_BUSY);
	return status & STATUS_WANTS_DATA ? 0 : fail("the lab's disk failed, status %#x", status);
}

static int ata_read(const struct disk *disk, uint32_t sector, void *data, unsigned int count)
{
	(void)disk;
	start(ATA_READ_SECTORS, sector, count);
	for (uint32_t *words = data; count--; words += SECTOR_WORDS) {
		if (await_sector())
			return -1;
		insl(ATA_DATA, words, SECTOR_WORDS);
	}
	return 0;
}

static int ata_write(const struct disk *disk, uint32_t sector, const void *data, unsigned int count)
{
	(void)disk;
	start(ATA_WRITE_SECTORS, sector, count);
	for (const uint32_t *words = data; count--; words += SECTOR_WORDS) {
		if (await_sector())
			return -1;
		outsl(ATA_DATA, words, SECTOR_WORDS);
	}
	return 0;
}

int ata_open(struct disk *disk)
{
	if (ioperm(ATA_DATA, ATA_CONTROL - ATA_DATA + 1, 1))
		return fail("cannot reach the lab's disk: %m");
	outb(CONTROL_NO_INTERRUPT, ATA_CONTROL);
	*disk = (struct disk){ ata_read, ata_write, -1 };
	return 0;
}
