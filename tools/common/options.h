/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A command's options as a table. Parsing, --help, the shell's completion and the command line for
 * the lab all follow from its rows.
 */
#ifndef TOOLS_COMMON_OPTIONS_H
#define TOOLS_COMMON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "common/message.h"
#include "common/strings.h"

struct option_row;

/* An option as it was given. */
struct option_use {
	const struct option_row *row;
	const char *name; /* for messages */
	const char *value; /* or NULL if it takes none */
};

/* Stores an option in the row's field; by default that is the whole struct. -1 after a message. */
typedef int option_taker(void *field, const struct option_use *use);

struct option_choice {
	const char *name;
	uint32_t value;
};

/* An option, a heading or a group. Lists of rows and of choices end with an empty one. */
struct option_row {
	char letter; /* or 0 */
	const char *name; /* with its dashes, or NULL */
	const char *value; /* its kind, as --help shows it and the completion knows it; or NULL */
	const char *help; /* may have several lines; NULL shares the next row's line */

	option_taker *take; /* NULL for an option that is ignored */
	size_t offset; /* of the field */
	uint64_t min, max;
	uint32_t constant; /* for a taker that serves several rows */
	const struct option_choice *choices; /* which the completion offers */
	bool host_only; /* not passed into the lab as it was given */

	const char *heading; /* starts a paragraph of --help */
	const struct option_row *group; /* rows for the field; take then follows each of theirs */
};

/* The rest of a row, after its help. Define OPTIONS_TYPE as the struct that the rows fill. */
#define OPTION_FIELD(member, type) \
	.offset = _Generic(((OPTIONS_TYPE *)0)->member, type : offsetof(OPTIONS_TYPE, member))
#define OPTION_FLAG(member) .take = option_take_flag, OPTION_FIELD(member, bool)
#define OPTION_TEXT(member) .take = option_take_text, OPTION_FIELD(member, const char *)
#define OPTION_STRINGS(member) .take = option_take_string, OPTION_FIELD(member, struct strings)
#define OPTION_DURATION(member) .take = option_take_duration, OPTION_FIELD(member, uint64_t)
#define OPTION_OFFSET(member) .take = option_take_offset, OPTION_FIELD(member, uint64_t)
#define OPTION_COUNT(member, least, most) \
	.take = option_take_count, OPTION_FIELD(member, unsigned int), .min = (least), .max = (most)
#define OPTION_SIZE(member, least, most) \
	.take = option_take_size, OPTION_FIELD(member, uint64_t), .min = (least), .max = (most)
#define OPTION_CHOICE(member, list) \
	.take = option_take_choice, OPTION_FIELD(member, uint32_t), .choices = (list)

option_taker option_take_flag, option_take_text, option_take_count, option_take_size;
option_taker option_take_string; /* adds a copy to the list */
option_taker option_take_duration; /* in ms */
option_taker option_take_offset; /* 0xHEX or -0xHEX */
option_taker option_take_choice; /* replaces those bits of the field that any choice has */

/* The choice with this name, or NULL. */
const struct option_choice *option_find_choice(const struct option_choice *choices,
					       const char *name, size_t length);

/* Every command also has -h and --help. */
struct option_table {
	const char *usage; /* the help before the rows */
	const struct option_row *rows;
	const char *epilogue; /* and after them */
	int help_column;
	bool aligns_names; /* a name without a letter is indented as if it had one */

	bool ends_at_operand; /* because the operands are a command with its own options */
	bool reads_past_help; /* a wrong option after --help is refused */
	const char *program; /* unless it is a command of ptvisor; messages then name the letters */

	int operands;
	const char *operands_text; /* such as "one recording"; NULL if the command counts them */
};

enum options_result {
	OPTIONS_REFUSED = -1, /* after a message */
	OPTIONS_TAKEN, /* the operands start at argv[optind] */
	OPTIONS_ANSWERED, /* the help or the list for the completion has been printed */
};

/*
 * argv[0] is the command's name. The fields borrow argv's strings. Unless for_lab is NULL, it gets a
 * word for each option that is not host_only.
 */
enum options_result options_parse(const struct option_table *table, void *options, int argc,
				  char **argv, struct strings *for_lab);

/* For a command that ends because the result is not OPTIONS_TAKEN. */
static inline int options_exit_status(enum options_result result)
{
	return result == OPTIONS_ANSWERED ? STATUS_OK : STATUS_ERROR;
}

#endif
