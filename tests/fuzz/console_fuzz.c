// SPDX-License-Identifier: GPL-2.0-only
/* What a guest sends to the terminal, and what the lab's kernel and Bochs log. */
#include "fuzz.h"
#include "lab/klog.h"
#include "machine/escapes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct escape_filter filter = {};
	struct klog log = { .out = stdout };

	for (size_t i = 0; i < size; i++)
		escape_filter_put(&filter, data[i], stdout);
	escape_filter_finish(&filter, stdout);
	klog_feed_kernel(&log, (const char *)data, size);
	klog_feed_bochs(&log, (const char *)data, size);
	klog_show_history(&log);
	return 0;
}
