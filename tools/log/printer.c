// SPDX-License-Identifier: GPL-2.0-only
#include "log/printer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"

#define BATCH_BYTES (64U << 10)

struct printer {
	const struct print_options *options;
	struct line_template *ppc_template;
	bool to_terminal;
	uint64_t last_time;
	char *batch; /* BATCH_BYTES, and room for one more line */
	char *end;
};

/* A table, or a guest through %c, can ask for any byte. */
static void write_as_text(char *at, char *end, FILE *out)
{
	*end = '\0';
	while (at < end) {
		char *stop = at + strcspn(at, "\t\n");
		char separator = *stop;

		*stop = '\0';
		put_text(out, at);
		if (separator)
			putc(separator, out);
		at = stop + 1;
	}
}

/* False if the output has failed. */
static bool flush(struct printer *printer)
{
	FILE *out = printer->options->out;

	if (printer->to_terminal)
		write_as_text(printer->batch, printer->end, out);
	else
		fwrite(printer->batch, 1, printer->end - printer->batch, out);
	printer->end = printer->batch;
	return !fflush(out) && !ferror(out);
}

static void collect_values(struct printer *printer, const struct log_record *record,
			   struct template_values *values)
{
	uint64_t now = record->time, last = printer->last_time;
	struct field_value *of = values->of;

	of[KEY_TS].magnitude = record->timed || printer->options->inherit_time ? now : 0;
	of[KEY_RELTS] = (struct field_value){};
	if (record->timed) {
		if (last)
			of[KEY_RELTS] =
				(struct field_value){ MAX(now, last) - MIN(now, last), now < last };
		printer->last_time = now;
	}
	of[KEY_EVENT].magnitude = record->event;
	of[KEY_PID].magnitude = record->pid;
	of[KEY_VCPU].magnitude = record->vcpu;
	for (unsigned int i = 0; i < PTV_RECORD_WORDS_MASK; i++)
		of[KEY_WORD_1 + i].magnitude = record->data[i];
}

static void print_ppc(struct printer *printer, uint32_t word, const struct template_values *values)
{
	struct ppc_instruction instruction = ppc_decode(word);
	char *newline = template_render(printer->ppc_template, values, printer->end) - 1;

	printer->end = stpcpy(stpcpy(newline, instruction.text), "\n");
	if (printer->options->summary)
		ppc_summary_count(printer->options->summary, &instruction);
}

static void print_all(struct printer *printer, struct event_stream *stream)
{
	struct template_values values = {};
	const struct log_record *record;

	while ((record = event_stream_next(stream))) {
		const struct line_template *template =
			table_find(printer->options->table, record->event);

		collect_values(printer, record, &values);
		if (record->event == PPC_INSTR_EVENT)
			print_ppc(printer, record->data[0], &values);
		else if (template)
			printer->end = template_render(template, &values, printer->end);
		if ((printer->to_terminal || printer->end >= printer->batch + BATCH_BYTES) &&
		    !flush(printer))
			return;
	}
	flush(printer);
}

int print_events(struct event_stream *stream, const struct print_options *options)
{
	struct printer printer = {
		.options = options,
		.ppc_template = template_compile(PPC_INSTR_TEMPLATE, "PPC_INSTR"),
		.to_terminal = isatty(fileno(options->out)),
	};
	size_t ppc_room;
	int result = 0;

	if (!printer.ppc_template)
		return -1;
	ppc_room = template_room(printer.ppc_template) + sizeof(struct ppc_instruction);
	printer.batch = malloc(BATCH_BYTES + MAX(options->table->room, ppc_room));
	printer.end = printer.batch;
	if (printer.batch)
		print_all(&printer, stream);
	else
		result = fail("out of memory");
	free(printer.batch);
	template_free(printer.ppc_template);
	return result;
}
