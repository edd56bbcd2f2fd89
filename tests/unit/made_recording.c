// SPDX-License-Identifier: GPL-2.0-only
#include "made_recording.h"

#include <sys/stat.h>

FILE *made_log;

static FILE *create(const char *folder, const char *name)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "w");
	assert_non_null(file);
	return file;
}

void made_begin(const char *folder, const char *keys)
{
	FILE *file;

	mkdir(folder, 0700);
	file = create(folder, "manifest.json");
	fprintf(file,
		"{%s\"format\": \"ptvisor-recording\", \"version\": 1, \"complete\": true,"
		"\"guest\": \"made.elf\", \"cpu\": {\"family\": 6, \"model\": 255, \"stepping\": 1},"
		"\"lost_records\": 0, \"logs\": [], \"streams\": []}",
		keys);
	fclose(file);
	file = create(folder, "symbols.map");
	fputs("1000 T first\n2000 T second\n3000 T a;\"b\\\xc2\x9b\xff\n4000 T end\n", file);
	fclose(file);
	made_log = create(folder, "events.kvmtrace.0");
	made_words(PTV_RECORD_MAGIC);
}

void made_end(void)
{
	assert_int_equal(fclose(made_log), 0);
}

void made_entry(uint32_t vcpu, uint64_t time)
{
	made_words(TIMED(PTV_EVENT_VMENTRY, vcpu, 0, time));
}

void made_exit(uint32_t vcpu, uint64_t time, uint32_t reason, uint64_t rip)
{
	made_words(TIMED(PTV_EVENT_VMEXIT, vcpu, 3, time), reason, (uint32_t)rip, rip >> 32);
}

void made_sample(const char *folder, const char *keys)
{
	made_begin(folder, keys);
	made_entry(0, 1000);
	for (uint64_t i = 0; i < 3; i++) {
		made_exit(0, 2000 + 1000 * i, REASON_IO, 0x1004);
		made_words(UNTIMED(PTV_EVENT_IO_READ, 0, 2), 0x3fd, 1);
		made_entry(0, 2100 + 1010 * i);
	}
	made_exit(0, 5000, REASON_WRMSR, 0x2000);
	made_words(UNTIMED(PTV_EVENT_MSR_WRITE, 0, 3), 0x830, 0x40, 1);
	made_entry(0, 5070);
	made_exit(0, 6000, REASON_EPT, 0x2008);
	made_words(UNTIMED(PTV_EVENT_TDP_FAULT, 0, 3), 2, 0xfee000b0, 0);
	made_words(UNTIMED(PTV_EVENT_APIC_VALUE, 0, 3), 0xb0, 1, 0);
	made_entry(0, 6050);
	made_exit(0, 7000, REASON_CPUID, 0x5000);
	made_words(UNTIMED(PTV_EVENT_CPUID, 0, 5), 0xd, 1, 2, 3, 4);
	made_words(UNTIMED(PTV_EVENT_CPUID_INDEX, 0, 1), 1);
	made_entry(0, 7030);
	made_exit(0, 8000, REASON_HLT, 0x1010);
	made_words(UNTIMED(PTV_EVENT_HLT, 0, 0), UNTIMED(PTV_EVENT_INJ_VIRQ, 0, 1), 0xec);
	made_entry(0, 20000);
	made_exit(0, 21000, REASON_INTERRUPT, 0x1010);
	made_words(UNTIMED(PTV_EVENT_INTR, 0, 1), 0xfd);
	made_entry(0, 21500);
	made_exit(0, 22000, REASON_EXCEPTION, 0x2010);
	made_words(UNTIMED(PTV_EVENT_EXCEPTION, 0, 2), 13, 0);
	made_end();
}

const json_t *captured_json(void)
{
	static json_t *value;

	json_decref(value);
	value = json_loads(captured.out, JSON_REJECT_DUPLICATES, NULL);
	assert_non_null(value);
	return value;
}

json_int_t number_in(const json_t *object, const char *key)
{
	assert_true(json_is_integer(json_object_get(object, key)));
	return json_integer_value(json_object_get(object, key));
}

const json_t *row_named(const json_t *report, const char *section, const char *name)
{
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(report, section), index, row)
		if (!strcmp(json_string_value(json_object_get(row, "name")), name))
			return row;
	fail_msg("no \"%s\" among the %s", name, section);
	return NULL;
}
