// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/colour.h"
#include "common/message.h"
#include "flow/disassembly.h"

#define RECENT_LINES 8192

/* Finding a source line takes long, and most instructions run many times. */
struct line {
	struct flow_instruction instruction;
	struct label heading; /* empty for code without a name */
	struct label text;
};

struct listing {
	const struct places *places;
	FILE *out;
	const struct palette *palette;
	struct label heading;
	struct line recent[RECENT_LINES];
};

struct listing *listing_new(const struct places *places, FILE *out)
{
	struct listing *listing = calloc(1, sizeof(*listing));

	if (!listing) {
		message("out of memory");
		return NULL;
	}
	listing->places = places;
	listing->out = out;
	listing->palette = palette_for(out);
	return listing;
}

static bool same_instruction(const struct flow_instruction *a, const struct flow_instruction *b)
{
	return a->address == b->address && a->size == b->size && a->mode == b->mode &&
	       !memcmp(a->bytes, b->bytes, a->size);
}

static void describe(struct line *line, const struct places *places)
{
	uint64_t address = line->instruction.address;
	const struct symbol *symbol = symbols_find(&places->symbols, address);
	struct label source = line_label(places, address), offset = {};

	line->heading = (struct label){};
	if (symbol) {
		line->heading = label("%s%s%s", function_label(places, address).text,
				      *source.text ? "  " : "", source.text);
		offset = label("+0x%" PRIx64, address - symbol->address);
	}
	line->text = label("  %8" PRIx64 "  %-7s %s", address, offset.text,
			   disassembly_label(&line->instruction, places).text);
}

static void put_marked(const struct listing *listing, const char *colour, const char *mark,
		       const char *text)
{
	fputs(colour, listing->out);
	fputs(mark, listing->out);
	put_text(listing->out, text);
	fputs(listing->palette->plain, listing->out);
	putc_unlocked('\n', listing->out);
}

static void add_instruction(struct listing *listing, const struct flow_instruction *instruction)
{
	struct line *line = &listing->recent[instruction->address % RECENT_LINES];

	if (!same_instruction(&line->instruction, instruction)) {
		line->instruction = *instruction;
		describe(line, listing->places);
	}
	if (strcmp(line->heading.text, listing->heading.text) != 0) {
		listing->heading = line->heading;
		put_marked(listing, listing->palette->strong, "",
			   *line->heading.text ? line->heading.text : FLOW_NO_SYMBOL_TEXT);
	}
	put_text(listing->out, line->text.text);
	putc_unlocked('\n', listing->out);
}

static struct label interrupt_label(const struct flow_interrupt *interrupt,
				    const struct places *places)
{
	return label("%s at %s", flow_vector_label(interrupt->vector).text,
		     instruction_label(places, interrupt->from).text);
}

static struct label untraced_label(const struct flow_untraced *untraced,
				   const struct places *places)
{
	struct label to = {}, why = {};

	if (untraced->entry.to != UNKNOWN_ADDRESS)
		to = label(": %s", instruction_label(places, untraced->entry.to).text);
	if (untraced->interrupted)
		why = label("%s; ", interrupt_label(&untraced->entry, places).text);
	return label("%snot traced%s", why.text, to.text);
}

static void add_note(const struct listing *listing, struct label note)
{
	put_marked(listing, listing->palette->warning, "--- ", note.text);
}

void listing_add(struct listing *listing, const struct flow_step *step)
{
	switch (step->kind) {
	case STEP_INSTRUCTION:
		add_instruction(listing, &step->instruction);
		break;
	case STEP_STRETCH:
		for (unsigned int i = 0; i < step->stretch.count; i++)
			add_instruction(listing, &step->stretch.first[i]);
		break;
	case STEP_INTERRUPT:
		add_note(listing, interrupt_label(&step->interrupt, listing->places));
		break;
	case STEP_EXIT:
		add_note(listing, label("exit: %s", flow_exit_label(&step->exit).text));
		break;
	case STEP_UNTRACED:
		add_note(listing, untraced_label(&step->untraced, listing->places));
		break;
	case STEP_STOP:
		add_note(listing, label(FLOW_STOP_TEXT));
		break;
	case STEP_GAP:
		flow_gap_print_line(&step->gap, &listing->places->symbols, listing->out);
		break;
	}
}
