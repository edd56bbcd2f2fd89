// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/param.h>

#include "cmd/export/format.h"
#include "common/json_text.h"

/* A track is a thread, whose id must be no process's. Linux gives none past 2^22. */
#define FIRST_THREAD_ID 10000000

/*
 * Calls have a track beside that of the exits. On one track, an exit whose place in the flow is
 * unknown would seem to belong to some call.
 */
enum track {
	TRACK_EXITS,
	TRACK_CALLS,
	TRACKS,
};

static void start_event(struct exporter *exporter, char phase, const char *name)
{
	fprintf(exporter->out, "%s{\"ph\":\"%c\",\"name\":", exporter->has_events ? ",\n" : "",
		phase);
	json_put_text(exporter->out, name);
	exporter->has_events = true;
}

/* The format's unit is the microsecond. */
static void put_time(const char *key, uint64_t ns, FILE *out)
{
	fprintf(out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned int)(ns % 1000));
}

static unsigned int track_number(const struct log_vcpu *vcpu, enum track track)
{
	return vcpu->index * TRACKS + track;
}

static void put_track(const struct log_vcpu *vcpu, enum track track, FILE *out)
{
	fprintf(out, ",\"pid\":%u,\"tid\":%u", vcpu->pid,
		FIRST_THREAD_ID + track_number(vcpu, track));
}

static void put_name(struct exporter *exporter, const struct log_vcpu *vcpu, enum track track,
		     const char *what, const char *name)
{
	start_event(exporter, 'M', what);
	put_track(vcpu, track, exporter->out);
	fputs(",\"args\":{\"name\":", exporter->out);
	json_put_text(exporter->out, name);
	fputs("}}", exporter->out);
}

static void start_slice(struct exporter *exporter, const struct log_vcpu *vcpu, enum track track,
			char phase, const char *name)
{
	const struct origin *origin = &exporter->reader->origin;
	bool *known = &exporter->has_track[track_number(vcpu, track)];

	if (!*known) {
		put_name(exporter, vcpu, track, "process_name",
			 label("%s%s", origin->guest.text,
			       origin->time == TIME_EMULATED ? " (emulated time)" : "")
				 .text);
		put_name(exporter, vcpu, track, "thread_name",
			 label("vCPU %u%s", vcpu->number,
			       track == TRACK_CALLS ? " calls (times estimated)" : "")
				 .text);
	}
	*known = true;
	start_event(exporter, phase, name);
	put_track(vcpu, track, exporter->out);
}

static void begin(struct exporter *exporter)
{
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", exporter->out);
}

static int put_exit(struct exporter *exporter, const struct vm_exit *exit,
		    const struct call_stack *stack, size_t depth)
{
	static const char *const categories[] = {
		[EXIT_COST] = "exit", [EXIT_IDLE] = "idle", [EXIT_HOST] = "host"
	};
	enum vendor vendor = exporter->reader->origin.vendor;
	struct label name = exit_label(vendor, exit->reason, &exit->cause);
	FILE *out = exporter->out;

	(void)stack, (void)depth;
	if (exit->class == EXIT_HOST)
		name = label("host interrupt: %s", name.text);
	start_slice(exporter, exit->vcpu, TRACK_EXITS, 'X', name.text);
	put_time("ts", exit->start, out);
	put_time("dur", exit->duration, out);
	fprintf(out,
		",\"cat\":\"%s\",\"args\":{%s\"reason\":\"%s\",\"at\":", categories[exit->class],
		exit->timed ? "" : "\"duration\":\"unknown\",",
		reason_label(vendor, exit->reason).text);
	json_put_text(out, instruction_label(&exporter->places, exit->rip).text);
	fputs("}}", out);
	return 0;
}

static void put_edge(struct exporter *exporter, const struct log_vcpu *vcpu, char phase,
		     uint64_t address, uint64_t time)
{
	start_slice(exporter, vcpu, TRACK_CALLS, phase,
		    instruction_label(&exporter->places, address).text);
	put_time("ts", time, exporter->out);
	fputs(",\"cat\":\"call\"}", exporter->out);
}

/*
 * Whether a call is within the scope shows only at its end, so its beginning waits until then. It
 * must still follow those of its callers: viewers nest events of one time in the file's order.
 */
static int put_call(struct exporter *exporter, const struct log_vcpu *vcpu,
		    const struct call_stack *stack, uint64_t end)
{
	const struct open_call *call = &stack->calls[stack->depth - 1];
	uint64_t first = scope_start(&exporter->scope, exporter->reader);

	end = MIN(end, scope_end(&exporter->scope, exporter->reader));
	if (end < MAX(call->start, first))
		return 0;
	for (const struct open_call *open = &stack->calls[exporter->calls_begun]; open <= call;
	     open++)
		put_edge(exporter, vcpu, 'B', open->address, MAX(open->start, first));
	put_edge(exporter, vcpu, 'E', call->address, end);
	exporter->calls_begun = stack->depth - 1;
	return 0;
}

static void put_hole(struct exporter *exporter, const char *text, uint64_t time)
{
	start_event(exporter, 'i', text);
	put_time("ts", time, exporter->out);
	fputs(",\"s\":\"g\",\"cat\":\"hole\"}", exporter->out);
}

static void end(struct exporter *exporter)
{
	fputs("\n]}\n", exporter->out);
}

const struct export_format timeline_format = { begin,	 put_exit, put_call,
					       put_hole, end,	   PROGRESS_PRINTS_MEANWHILE };
