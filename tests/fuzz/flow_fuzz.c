// SPDX-License-Identifier: GPL-2.0-only
/* Code records, and from the first PSB on, packets. */
#include <string.h>

#include "cmd/export/command.h"
#include "cmd/flow/command.h"
#include "fuzz.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *packets = memmem(data, size, PSB, strlen(PSB));

	if (!packets)
		return 0;
	fuzz_start_recording();
	fuzz_write("vcpu0.code", data, packets - data);
	fuzz_write("vcpu0.pt", packets, data + size - packets);
	fuzz_run(cmd_flow, size % 3 ? "flow ." : "flow --functions .");
	fuzz_run(cmd_flow, size % 2 ? "flow --insns ." : "flow --packets .");
	fuzz_run(cmd_export, "export .");
	return 0;
}
