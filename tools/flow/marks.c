// SPDX-License-Identifier: GPL-2.0-only
#include "flow/marks.h"

#include <ptvisor/events.h>

#include "common/x86.h"
#include "recording/layout.h"

int flow_marks_open(struct flow_marks *marks, const struct recording *recording, unsigned int vcpu)
{
	*marks = (struct flow_marks){ .owner = flow_owner_of(recording, vcpu) };
	for (unsigned int i = 0; marks->owner.known && i < recording->logs.count; i++)
		if (event_stream_add_file(&marks->stream, &recording->folder,
					  layout_name(FILE_LOG, recording->logs.numbers[i]).text))
			return -1;
	return 0;
}

void flow_marks_close(struct flow_marks *marks)
{
	event_stream_close(&marks->stream);
}

static void end_exit(struct flow_marks *marks)
{
	marks->ahead = marks->gathering;
	marks->gathering = (struct flow_mark){};
	marks->in_exit = false;
}

static void add_to_exit(struct flow_mark *mark, const struct log_record *record)
{
	if (record->event == PTV_EVENT_FLOW_MARK)
		mark->offset = log_wide_word(record, 0);
	else if (record->event == PTV_EVENT_INJ_VIRQ)
		mark->injected = (struct flow_vector){ VECTOR_INTERRUPT, record->data[0] };
	else if (record->event == PTV_EVENT_INJ_EXCEPTION)
		mark->injected = (struct flow_vector){ VECTOR_EXCEPTION, record->data[0] };
	else if (record->event == PTV_EVENT_INJ_NMI)
		mark->injected = (struct flow_vector){ VECTOR_EXCEPTION, VECTOR_NMI };
	else
		cause_refine(&mark->exit.cause, record);
}

static void add_record(struct flow_marks *marks, const struct log_record *record)
{
	/* What follows lost records may be of another exit, whoever lost them. */
	if (record->event == PTV_EVENT_LOST)
		end_exit(marks);
	if (!flow_owner_is(&marks->owner, record->pid, record->vcpu))
		return;
	if (record->event == PTV_EVENT_VMENTRY) {
		end_exit(marks);
	} else if (record->event == PTV_EVENT_VMEXIT) {
		end_exit(marks);
		marks->in_exit = true;
		marks->gathering.exit.time = record->time;
		marks->gathering.exit.reason = record->data[0];
	} else if (marks->in_exit) {
		add_to_exit(&marks->gathering, record);
	}
}

bool flow_marks_take(struct flow_marks *marks, uint64_t after, uint64_t up_to,
		     struct flow_mark *mark)
{
	while (marks->ahead.offset <= after) {
		const struct log_record *record =
			marks->stream.count ? event_stream_next(&marks->stream) : NULL;

		if (record)
			add_record(marks, record);
		else if (marks->in_exit)
			end_exit(marks);
		else
			return false;
	}
	if (marks->ahead.offset > up_to)
		return false;
	*mark = marks->ahead;
	marks->ahead.offset = 0;
	return true;
}
