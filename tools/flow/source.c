// SPDX-License-Identifier: GPL-2.0-only
#include "flow/source.h"

#include "common/message.h"
#include "recording/layout.h"

int flow_source_open(struct flow_source *source, const struct recording *recording,
		     unsigned int vcpu)
{
	const struct folder *folder = &recording->folder;
	struct file_name trace = layout_name(FILE_TRACE, vcpu), code = layout_name(FILE_CODE, vcpu);

	*source = (struct flow_source){ .cpu = recording->cpu,
					.setup = recording->flow,
					.vcpu = vcpu };
	if (folder_map(folder, trace.text, &source->trace))
		return -1;

	/* Without its code, or without knowing which code goes with it, a trace is one gap. */
	if (!recording_start_offset(recording, vcpu, &source->start_offset)) {
		message("%s does not say where in its stream %s begins", folder->path, trace.text);
		return 0;
	}
	return folder_has(folder, code.text) ? folder_map(folder, code.text, &source->code) : 0;
}

void flow_source_close(struct flow_source *source)
{
	mapping_free(&source->trace);
	mapping_free(&source->code);
}
