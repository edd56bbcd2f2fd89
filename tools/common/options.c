// SPDX-License-Identifier: GPL-2.0-only
#include "common/options.h"

#include <getopt.h>
#include <string.h>
#include <sys/param.h>

#include "common/option_list.h"
#include "common/reader_status.h"

/*
 * For the completion, as the only argument. It is kept from getopt_long(), so that it makes no
 * abbreviation ambiguous.
 */
#define LIST_FLAGS "--list-flags"

/* What getopt_long() returns. An option without a letter has KEY_FIRST_ROW plus its index. */
#define KEY_END (-1)
#define KEY_REFUSED '?'
#define KEY_HELP 'h'
#define KEY_FIRST_ROW 0x100

struct parser {
	const struct option_table *table;
	struct option_list list;
	char letters[sizeof("+h") + 2 * OPTION_LIST_MAX];
	struct option names[OPTION_LIST_MAX + 2];
};

static int key_of(const struct parser *parser, const struct listed_option *item)
{
	return item->row->letter ?: KEY_FIRST_ROW + (int)(item - parser->list.items);
}

static void parser_init(struct parser *parser, const struct option_table *table)
{
	struct option *name = parser->names;
	char *letter;

	*parser = (struct parser){ .table = table };
	option_list_init(&parser->list, table);
	letter = stpcpy(parser->letters, table->ends_at_operand ? "+h" : "h");
	for_each_listed(item, &parser->list) {
		const struct option_row *row = item->row;

		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->value)
			*letter++ = ':';
		if (row->name)
			*name++ = (struct option){ row->name + strlen("--"),
						   row->value ? required_argument : no_argument,
						   NULL, key_of(parser, item) };
	}
	*name = (struct option){ "help", no_argument, NULL, KEY_HELP };
}

static void refuse_long(const char *command, const char *word)
{
	int length = (int)strcspn(word, "=");

	if (!optopt)
		message("%s has no option %.*s; 'ptvisor %s --help' lists them", command, length,
			word, command);
	else
		message("%.*s %s", length, word, word[length] ? "takes no value" : "needs a value");
}

static void refuse_letter(const char *command, const char *letters)
{
	if (optopt != ':' && optopt != '+' && strchr(letters, optopt))
		message("-%c needs a value", optopt);
	else
		message("%s has no option -%c; 'ptvisor %s --help' lists them", command, optopt,
			command);
}

/* KEY_REFUSED comes after a message. */
static int next_key(const struct parser *parser, int argc, char **argv)
{
	const char *program = parser->table->program;
	int first = MAX(optind, 1), key;

	/* getopt_long() prints a wrong word with its control characters. */
	opterr = program != NULL;
	key = getopt_long(argc, argv, parser->letters, parser->names, NULL);
	if (key != KEY_REFUSED)
		return key;

	/* Inside a word of several letters, optind has not moved past it yet. */
	if (program)
		message("'%s --help' lists the options", program);
	else if (optind > first && !strncmp(argv[optind - 1], "--", 2))
		refuse_long(argv[0], argv[optind - 1]);
	else
		refuse_letter(argv[0], parser->letters);
	return KEY_REFUSED;
}

static int take(const struct parser *parser, int key, char *options, struct strings *for_lab)
{
	const struct listed_option *item = parser->list.items;
	const char letter[] = { '-', (char)key, '\0' };
	struct option_use use = { .value = optarg };

	while (key_of(parser, item) != key)
		item++;
	use.row = item->row;
	use.name = use.row->letter && (parser->table->program || !use.row->name) ? letter :
										   use.row->name;
	options += item->base;
	if (use.row->take && use.row->take(options + use.row->offset, &use))
		return -1;
	if (item->group && item->group->take && item->group->take(options, &use))
		return -1;
	if (!for_lab || use.row->host_only)
		return 0;
	return strings_add(for_lab, "%s%s%s", use.name, use.value ? "=" : "", use.value ?: "");
}

static enum options_result finish_answer(void)
{
	return reader_finish(READ_WHOLE) == READ_WHOLE ? OPTIONS_ANSWERED : OPTIONS_REFUSED;
}

enum options_result options_parse(const struct option_table *table, void *options, int argc,
				  char **argv, struct strings *for_lab)
{
	struct parser parser;
	bool help = false;
	int key;

	parser_init(&parser, table);
	if (argc == 2 && !strcmp(argv[1], LIST_FLAGS)) {
		option_list_print_flags(&parser.list);
		return finish_answer();
	}
	optind = 0;
	while ((!help || table->reads_past_help) &&
	       (key = next_key(&parser, argc, argv)) != KEY_END) {
		if (key == KEY_HELP)
			help = true;
		else if (key == KEY_REFUSED || take(&parser, key, options, for_lab))
			return OPTIONS_REFUSED;
	}
	if (help) {
		option_list_print_help(&parser.list, table);
		return finish_answer();
	}
	if (table->operands_text && argc - optind != table->operands)
		return fail("%s takes %s; 'ptvisor %s --help' has an example", argv[0],
			    table->operands_text, argv[0]);
	return OPTIONS_TAKEN;
}
