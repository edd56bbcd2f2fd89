// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/import/trace.h"

#include "common/message.h"

#define ISA_SVM 2 /* in kvm_exit */

/* libtracecmd exports this, but leaves it out of its public header. */
#define TRACECMD_RAW_TIMES (1 << 3)
void tracecmd_set_flag(struct tracecmd_input *handle, int flag);

/* The file gives both the field's place and the record's size, and the library checks neither. */
uint64_t read_field(struct tep_format_field *field, const struct tep_record *record)
{
	unsigned long long value;

	if (!field || field->offset < 0 || (int64_t)field->offset + field->size > record->size ||
	    tep_read_number_field(field, record->data, &value))
		return 0;
	return value;
}

struct vendor_search {
	struct tep_event *exit;
	bool found;
	enum vendor vendor;
};

static int look_for_exit(struct tracecmd_input *trace, struct tep_record *record, int cpu,
			 void *context)
{
	struct vendor_search *search = context;

	(void)cpu;
	if (search->found || tep_data_type(tracecmd_get_tep(trace), record) != search->exit->id)
		return -search->found;
	search->found = true;
	search->vendor = read_field(tep_find_field(search->exit, "isa"), record) == ISA_SVM ?
				 VENDOR_AMD :
				 VENDOR_INTEL;
	return -1;
}

/* Reads up to the first exit. False if there is none. */
static bool find_vendor(struct tracecmd_input *trace, enum vendor *vendor)
{
	struct vendor_search search = { .exit = tep_find_event_by_name(tracecmd_get_tep(trace),
								       "kvm", "kvm_exit") };

	/* Other architectures have a kvm_exit too, with other fields. */
	if (search.exit && tep_find_field(search.exit, "isa"))
		tracecmd_iterate_events(trace, NULL, 0, look_for_exit, &search);
	*vendor = search.vendor;
	return search.found;
}

static struct tracecmd_input *open_top(const char *path, bool raw)
{
	struct tracecmd_input *top = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);

	if (top && raw)
		tracecmd_set_flag(top, TRACECMD_RAW_TIMES);
	if (top && tracecmd_init_data(top) >= 0)
		return top;
	message("%s is not a file of trace-cmd's, or is cut short or damaged", path);
	tracecmd_close(top);
	return NULL;
}

static bool has_exits(struct tracecmd_input *top, int instance, enum vendor *vendor)
{
	struct tracecmd_input *buffer;
	bool found;

	if (instance < 0)
		return find_vendor(top, vendor);
	buffer = tracecmd_buffer_instance_handle(top, instance);
	found = buffer && find_vendor(buffer, vendor);
	tracecmd_close(buffer);
	return found;
}

static const char *buffer_name(struct tracecmd_input *top, int instance)
{
	return instance < 0 ? "" : tracecmd_buffer_instance_name(top, instance) ?: "";
}

/* Each buffer gets every event that is enabled in it, so a second one would count exits twice. */
static bool choose_buffer(struct kvm_trace *trace, struct tracecmd_input *top)
{
	bool found = false;
	enum vendor vendor;

	for (int instance = -1; instance < tracecmd_buffer_instances(top); instance++) {
		if (!has_exits(top, instance, &vendor))
			continue;
		if (found) {
			message("the buffer '%s' has exits too; only the first such buffer is read",
				buffer_name(top, instance));
			continue;
		}
		trace->instance = instance;
		trace->vendor = vendor;
		found = true;
	}
	return found;
}

int kvm_trace_find(struct kvm_trace *trace, const char *path, uint64_t hz)
{
	struct tracecmd_input *top = open_top(path, false);
	int result;

	if (!top)
		return -1;
	trace->path = path;
	if (choose_buffer(trace, top))
		result = clock_find(&trace->clock, path, buffer_name(top, trace->instance), hz);
	else
		result = fail(
			"%s holds no kvm_exit event of x86; record a running guest with 'trace-cmd record -e kvm'",
			path);
	tracecmd_close(top);
	return result;
}

struct tracecmd_input *kvm_trace_open(const struct kvm_trace *trace)
{
	struct tracecmd_input *top = open_top(trace->path, trace->clock.raw), *buffer;

	if (!top || trace->instance < 0)
		return top;
	/* An instance holds a reference to the top buffer. */
	buffer = tracecmd_buffer_instance_handle(top, trace->instance);
	tracecmd_close(top);
	if (!buffer)
		message("%s has a damaged buffer", trace->path);
	return buffer;
}
