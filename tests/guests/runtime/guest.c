// SPDX-License-Identifier: GPL-2.0-only
/* Output and verdicts. */
#include "guest.h"

/* Does not poll the port: the number of polls would differ from machine to machine. */
static void print_char(char c)
{
	outb(SERIAL_PORT, c);
}

static void print_decimal(unsigned int value)
{
	if (value >= 10)
		print_decimal(value / 10);
	print_char("0123456789"[value % 10]);
}

static void print_hex_digits(uint64_t value)
{
	if (value >= 16)
		print_hex_digits(value >> 4);
	print_char("0123456789abcdef"[value & 15]);
}

void print(const char *text)
{
	while (*text)
		print_char(*text++);
}

void print_hex(uint64_t value)
{
	print(" 0x");
	print_hex_digits(value);
}

void guest_exit(uint8_t value)
{
	outb(EXIT_PORT, value);
	for (;;)
		asm volatile("cli; hlt");
}

void guest_pass(void)
{
	print("ok\n");
	guest_exit(0);
}

void check_equal(uint64_t actual, uint64_t expected, const char *file, unsigned int line)
{
	if (actual == expected)
		return;
	print(file);
	print(":");
	print_decimal(line);
	print(": got");
	print_hex(actual);
	print(", expected");
	print_hex(expected);
	print("\n");
	guest_exit(1);
}

void report_executions(uintptr_t address, unsigned int count)
{
	print("executed");
	print_hex(address);
	print_hex(count);
	print("\n");
}
