// SPDX-License-Identifier: GPL-2.0-only
#include "format/table_builtin.h"

#include <ptvisor/events.h>

#include "common/macros.h"

#define TIME "%(ts)d (+%(relts)12d)  "
#define TLB_ENTRY                                                                   \
	" [ index = 0x%(1)08x, tid = 0x%(2)08x, word1=0x%(3)08x, word2=0x%(4)08x, " \
	"word3=0x%(5)08x ]"

static const struct row {
	uint32_t id;
	const char *time;
	const char *name;
	const char *detail;
} rows[] = { { 0, TIME, "unknown (0x%(event)016x)",
	       " [ 0x%(1)08x 0x%(2)08x 0x%(3)08x 0x%(4)08x 0x%(5)08x ]" },
	     { 0x00020016, "", "GTLB_WRITE", TLB_ENTRY },
	     { 0x00020017, "", "STLB_WRITE", TLB_ENTRY },
	     { 0x00020018, "", "STLB_INVAL", TLB_ENTRY },
#define ROW(id, name, detail) { (id), TIME, #name, (detail) },
	     PTV_EVENTS(ROW)
#undef ROW
};

#define ROWS_END (rows + ARRAY_SIZE(rows))

struct template_text {
	char text[256];
};

static struct template_text compose(const struct row *row)
{
	struct template_text template;

	snprintf(template.text, sizeof(template.text), "%s%-13s %s%s", row->time, row->name,
		 "vcpu = 0x%(vcpu)08x  pid = 0x%(pid)08x", row->detail);
	return template;
}

int table_load_builtin(struct format_table *table)
{
	for (const struct row *row = rows; row < ROWS_END; row++)
		if (table_add(table, row->id, compose(row).text, row->name))
			return -1;
	table_seal(table);
	return 0;
}

void table_print_builtin(FILE *out)
{
	for (const struct row *row = rows; row < ROWS_END; row++)
		fprintf(out, "0x%08X  %s\n", row->id, compose(row).text);
}
