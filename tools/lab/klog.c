// SPDX-License-Identifier: GPL-2.0-only
#include "lab/klog.h"

#include <string.h>

#include "common/message.h"
#include "common/progress.h"

/* How a line of the kernel's starts when something is wrong. */
static const char *const troubles[] = {
	"------------[ cut here ]",
	"BUG: ",
	"INFO: task ",
	"Initramfs unpacking failed",
	"Kernel panic",
	"Oops",
	"WARNING: ",
	"general protection fault",
	"rcu: INFO: ",
	"unchecked MSR access error",
	"watchdog: BUG: ",
	NULL,
};

/* What the user should see although nothing is wrong with the kernel. */
static const char *const notices[] = { "ptvisor:", "Out of memory: ", NULL };

/* What the kernel says of any module that Debian has not signed. */
static const char *const taints[] = {
	"ptvisor: loading out-of-tree module",
	"ptvisor: module verification failed",
	NULL,
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !starts_with(text, *starts))
		starts++;
	return *starts;
}

static void show(struct klog *log, const char *line)
{
	progress_erase();
	put_text(log->out, line);
	putc('\n', log->out);
}

static void remember(struct klog *log, const char *line)
{
	snprintf(log->history[(log->first + log->count) % LOG_HISTORY], LOG_LINE_SIZE, "%s", line);
	if (log->count < LOG_HISTORY)
		log->count++;
	else
		log->first++;
}

void klog_show_history(struct klog *log)
{
	for (; log->count; log->count--)
		show(log, log->history[log->first++ % LOG_HISTORY]);
}

static void take_kernel_line(struct klog *log, const char *line)
{
	int start = 0;
	const char *text;

	/* A line with no time is from Bochs' debugger, which shares the pipe. */
	sscanf(line, "[%*[ 0-9.]]%*1[ ]%n", &start);
	if (!start)
		return;
	text = line + start;

	if (starts_with_any(text, troubles)) {
		log->troubled = true;
		klog_show_history(log);
	}
	if (starts_with(text, "---[ end Kernel panic"))
		log->dead = true;

	if (log->troubled)
		show(log, line);
	else if (starts_with_any(text, notices) && !starts_with_any(text, taints))
		show(log, text);
	else
		remember(log, line);
}

static void take_bochs_line(struct klog *log, const char *line)
{
	if (strstr(line, "VMENTER FAIL") || strstr(line, "VMFAIL") || strstr(line, ">>PANIC<<") ||
	    strstr(line, "bochs-bin: ")) {
		progress_erase();
		fputs("bochs: ", log->out);
		show(log, line + strspn(line, " "));
	}
}

/* Returns whether the byte ends the line. What does not fit is dropped. */
static bool add_byte(struct partial_line *line, char byte)
{
	if (byte == '\n') {
		line->text[line->length] = '\0';
		line->length = 0;
		return true;
	}
	if (byte && byte != '\r' && line->length < LOG_LINE_SIZE - 1)
		line->text[line->length++] = byte == '\t' ? ' ' : byte;
	return false;
}

void klog_feed_kernel(struct klog *log, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (add_byte(&log->kernel, bytes[i]))
			take_kernel_line(log, log->kernel.text);
}

void klog_feed_bochs(struct klog *log, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (add_byte(&log->bochs, bytes[i]))
			take_bochs_line(log, log->bochs.text);
}
