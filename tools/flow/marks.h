/* SPDX-License-Identifier: GPL-2.0-only */
/* The exits of one vCPU whose place in the flow the log gives, with a FLOW_MARK. */
#ifndef TOOLS_FLOW_MARKS_H
#define TOOLS_FLOW_MARKS_H

#include "events/event_stream.h"
#include "flow/source.h"
#include "flow/step.h"

struct flow_mark {
	uint64_t offset; /* just behind the exit's packets */
	struct flow_exit exit; /* without its address, which the log has with no CS base */
	struct flow_vector injected; /* by the entry that ended the exit */
};

/* Zeroed, it has none. */
struct flow_marks {
	struct event_stream stream;
	struct flow_owner owner;
	bool in_exit;
	struct flow_mark gathering;
	struct flow_mark ahead; /* its offset is 0 if none was read ahead */
};

/* -1 after a message; they can be closed even then. */
int flow_marks_open(struct flow_marks *marks, const struct recording *recording, unsigned int vcpu);
void flow_marks_close(struct flow_marks *marks);

/* Takes the next mark that is past one offset and not past another. Earlier ones are dropped. */
bool flow_marks_take(struct flow_marks *marks, uint64_t after, uint64_t up_to,
		     struct flow_mark *mark);

#endif
