/* SPDX-License-Identifier: GPL-2.0-only */
/* Watches the log of the lab's kernel, and that of Bochs. */
#ifndef TOOLS_LAB_KLOG_H
#define TOOLS_LAB_KLOG_H

#include <stdbool.h>
#include <stdio.h>

#define LOG_LINE_SIZE 1024
#define LOG_HISTORY 16

/* Starts as zeros but for the first field. */
struct klog {
	FILE *out;
	bool troubled; /* the kernel has warned or worse; every line since has been shown */
	bool dead; /* it has panicked, and said all that it will */
	struct partial_line {
		char text[LOG_LINE_SIZE];
		size_t length;
	} kernel, bochs;
	char history[LOG_HISTORY][LOG_LINE_SIZE]; /* a ring of lines that have not been shown */
	unsigned int first, count;
};

/* Takes the kernel's console, in pieces of any size. The module's own lines are always shown. */
void klog_feed_kernel(struct klog *log, const char *bytes, size_t size);

/* Likewise for Bochs. Its reasons for refusing a VM entry are always shown. */
void klog_feed_bochs(struct klog *log, const char *bytes, size_t size);

/* Shows the last lines that have not been shown. */
void klog_show_history(struct klog *log);

#endif
