// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/import/convert.h"

#include <asm/svm.h>
#include <asm/vmx.h>
#include <ptvisor/events.h>
#include <sys/param.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/progress.h"
#include "common/x86.h"
#include "events/cause.h"
#include "names/cpu.h"

/* As KVM's tracepoints spell them. */
#define MMIO_READ_DONE 1
#define MMIO_WRITTEN 2

/* The manual's "Format of the VM-Exit Interruption-Information Field". */
#define INTR_INFO_VALID (1U << 31)
#define EXCEPTION_VECTORS 32

#define MAX_FIELDS 8
#define RECORDS_PER_TICK 4096

struct thread {
	struct record_source source; /* the pid is the thread's: a trace knows no other */
	bool in_tdp_fault;
};

struct converter;

/* The fields come in the order of the tracepoint's row. One that the kernel lacks is 0. */
typedef void tracepoint_handler(struct converter *converter, const uint64_t *field);

struct tracepoint {
	const char *name;
	tracepoint_handler *handle;
	const char *fields[MAX_FIELDS];
};

struct binding {
	const struct tracepoint *tracepoint;
	int id;
	struct tep_format_field *fields[MAX_FIELDS];
	struct tep_format_field *vcpu; /* or NULL */
};

struct converter {
	const struct kvm_trace *trace;
	struct log_writer *writer;
	struct conversion_totals *totals;
	struct binding *bindings; /* ends with one that has no tracepoint */
	struct set threads;
	struct thread *thread; /* of the record at hand */
	uint64_t records;
	int result;
};

#define WIDE(value) (uint32_t)(value), (value) >> 32
#define PUT_HEAD(converter, head, ...)                                    \
	do {                                                              \
		const uint32_t words_[] = { 0, __VA_ARGS__ };             \
		put(converter, head, words_ + 1, ARRAY_SIZE(words_) - 1); \
	} while (0)
#define PUT(converter, name, ...) PUT_HEAD(converter, PTV_EVENT_##name, __VA_ARGS__)
#define PUT_TIMED(converter, name, ...) \
	PUT_HEAD(converter, PTV_EVENT_##name | PTV_RECORD_TIMED, __VA_ARGS__)

static void put(struct converter *converter, uint32_t head, const uint32_t *data,
		unsigned int words)
{
	if (!converter->result)
		converter->result = log_writer_put(converter->writer, &converter->thread->source,
						   head, data, words);
}

static void on_vm_entry(struct converter *converter, const uint64_t *field)
{
	(void)field;
	PUT_TIMED(converter, VMENTRY);
}

static void put_exception(struct converter *converter, uint8_t vector, uint32_t error,
			  uint64_t address)
{
	if (vector == VECTOR_NMI)
		PUT(converter, NMI);
	else if (vector == VECTOR_PF)
		PUT(converter, PAGE_FAULT, error, WIDE(address));
	else
		PUT(converter, EXCEPTION, vector, error);
}

enum exit_field {
	REASON,
	RIP,
	INFO_1,
	INFO_2,
	INTR_INFO,
	ERROR_CODE
};

/* Before Linux 5.10, the tracepoint had the interruption information in info2. */
static void explain_intel_exit(struct converter *converter, const uint64_t *field)
{
	uint32_t intr_info = field[INTR_INFO] ?: field[INFO_2];
	uint16_t reason = field[REASON];

	converter->thread->in_tdp_fault = reason == EXIT_REASON_EPT_VIOLATION;
	if (field[INFO_1])
		PUT(converter, EXIT_QUAL, WIDE(field[INFO_1]));
	if (reason == EXIT_REASON_HLT)
		PUT(converter, HLT);
	if (reason == EXIT_REASON_EXTERNAL_INTERRUPT && (intr_info & INTR_INFO_VALID))
		PUT(converter, INTR, (uint8_t)intr_info);
	if (reason == EXIT_REASON_EXCEPTION_NMI && (intr_info & INTR_INFO_VALID))
		put_exception(converter, intr_info, field[ERROR_CODE], field[INFO_1]);
}

static void explain_amd_exit(struct converter *converter, const uint64_t *field)
{
	uint32_t reason = field[REASON];

	converter->thread->in_tdp_fault = reason == SVM_EXIT_NPF;
	if (reason == SVM_EXIT_HLT)
		PUT(converter, HLT);
	if (reason == SVM_EXIT_NMI)
		PUT(converter, NMI);
	if (reason - SVM_EXIT_EXCP_BASE < EXCEPTION_VECTORS)
		put_exception(converter, reason - SVM_EXIT_EXCP_BASE, field[INFO_1], field[INFO_2]);
}

static void on_vm_exit(struct converter *converter, const uint64_t *field)
{
	converter->totals->exits++;
	PUT_TIMED(converter, VMEXIT, field[REASON], WIDE(field[RIP]));
	if (converter->trace->vendor == VENDOR_AMD)
		explain_amd_exit(converter, field);
	else
		explain_intel_exit(converter, field);
}

static void on_pio(struct converter *converter, const uint64_t *field)
{
	enum {
		WRITE,
		PORT,
		SIZE,
		COUNT,
		VALUE
	};

	PUT_HEAD(converter, field[WRITE] ? PTV_EVENT_IO_WRITE : PTV_EVENT_IO_READ, field[PORT],
		 field[SIZE]);
	PUT(converter, IO_VALUE, field[PORT], field[VALUE], field[COUNT]);
}

static void on_msr(struct converter *converter, const uint64_t *field)
{
	enum {
		WRITE,
		MSR,
		VALUE,
		REFUSED
	};

	PUT_HEAD(converter, field[WRITE] ? PTV_EVENT_MSR_WRITE : PTV_EVENT_MSR_READ, field[MSR],
		 WIDE(field[VALUE]));
	if (field[REFUSED])
		PUT(converter, MSR_REFUSED, field[MSR], field[WRITE]);
}

/* A read that goes to user space is traced twice, the first time without its value. */
static void on_mmio(struct converter *converter, const uint64_t *field)
{
	enum {
		TYPE,
		ADDRESS,
		SIZE,
		VALUE
	};

	if (field[TYPE] == MMIO_READ_DONE || field[TYPE] == MMIO_WRITTEN)
		PUT_HEAD(converter,
			 field[TYPE] == MMIO_WRITTEN ? PTV_EVENT_MMIO_WRITE : PTV_EVENT_MMIO_READ,
			 WIDE(field[ADDRESS]), field[SIZE], WIDE(field[VALUE]));
}

static void on_apic(struct converter *converter, const uint64_t *field)
{
	enum {
		WRITE,
		OFFSET,
		VALUE
	};

	PUT(converter, APIC_ACCESS, field[OFFSET]);
	PUT(converter, APIC_VALUE, field[OFFSET], field[WRITE], field[VALUE]);
}

static void on_cpuid(struct converter *converter, const uint64_t *field)
{
	enum {
		LEAF,
		INDEX,
		EAX,
		EBX,
		ECX,
		EDX
	};

	PUT(converter, CPUID, field[LEAF], field[EAX], field[EBX], field[ECX], field[EDX]);
	if (cpuid_leaf_is_indexed(field[LEAF]))
		PUT(converter, CPUID_INDEX, field[INDEX]);
}

static void on_cr(struct converter *converter, const uint64_t *field)
{
	enum {
		WRITE,
		NUMBER,
		VALUE
	};

	PUT_HEAD(converter, field[WRITE] ? PTV_EVENT_CR_WRITE : PTV_EVENT_CR_READ, field[NUMBER],
		 WIDE(field[VALUE]));
}

/* With shadow paging the same tracepoint repeats what the exit has said. */
static void on_page_fault(struct converter *converter, const uint64_t *field)
{
	enum {
		ADDRESS,
		ERROR
	};

	if (converter->thread->in_tdp_fault)
		PUT(converter, TDP_FAULT, field[ERROR], WIDE(field[ADDRESS]));
}

static void on_hypercall(struct converter *converter, const uint64_t *field)
{
	PUT(converter, VMMCALL, field[0]);
}

static void on_interrupt(struct converter *converter, const uint64_t *field)
{
	enum {
		VECTOR,
		VECTOR_BEFORE_6_0,
		SOFT,
		AGAIN
	};

	if (field[AGAIN])
		PUT(converter, REDELIVER_EVT, field[VECTOR]);
	else if (!field[SOFT])
		PUT(converter, INJ_VIRQ, field[VECTOR] | field[VECTOR_BEFORE_6_0]);
}

static void on_exception(struct converter *converter, const uint64_t *field)
{
	enum {
		VECTOR,
		HAS_ERROR,
		ERROR,
		AGAIN
	};

	if (field[AGAIN])
		PUT(converter, REDELIVER_EVT, field[VECTOR]);
	else
		PUT(converter, INJ_EXCEPTION, field[VECTOR], field[HAS_ERROR] ? field[ERROR] : 0);
}

static const struct tracepoint tracepoints[] = {
	{ "kvm_entry", on_vm_entry, {} },
	{ "kvm_exit",
	  on_vm_exit,
	  { "exit_reason", "guest_rip", "info1", "info2", "intr_info", "error_code" } },
	{ "kvm_pio", on_pio, { "rw", "port", "size", "count", "val" } },
	{ "kvm_msr", on_msr, { "write", "ecx", "data", "exception" } },
	{ "kvm_mmio", on_mmio, { "type", "gpa", "len", "val" } },
	{ "kvm_apic", on_apic, { "rw", "reg", "val" } },
	{ "kvm_cpuid", on_cpuid, { "function", "index", "rax", "rbx", "rcx", "rdx" } },
	{ "kvm_cr", on_cr, { "rw", "cr", "val" } },
	{ "kvm_page_fault", on_page_fault, { "fault_address", "error_code" } },
	{ "kvm_hypercall", on_hypercall, { "nr" } },
	{ "kvm_inj_virq", on_interrupt, { "vector", "irq", "soft", "reinjected" } },
	{ "kvm_inj_exception",
	  on_exception,
	  { "exception", "has_error", "error_code", "reinjected" } },
};

#define TRACEPOINTS ARRAY_SIZE(tracepoints)

static void bind_tracepoints(struct tep_handle *formats, struct binding *binding)
{
	for (const struct tracepoint *point = tracepoints; point < tracepoints + TRACEPOINTS;
	     point++) {
		struct tep_event *event = tep_find_event_by_name(formats, "kvm", point->name);

		if (!event)
			continue;
		*binding =
			(struct binding){ point, event->id, {}, tep_find_field(event, "vcpu_id") };
		for (size_t i = 0; i < MAX_FIELDS && point->fields[i]; i++)
			binding->fields[i] = tep_find_field(event, point->fields[i]);
		binding++;
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return compare_numbers(a->source.pid, b->source.pid);
}

static int enter_thread(struct converter *converter, struct tep_handle *formats,
			struct tep_record *record)
{
	const struct thread probe = { .source.pid = tep_data_pid(formats, record) };
	struct thread *thread =
		set_find(&converter->threads, &probe) ?: set_add(&converter->threads, &probe);

	converter->thread = thread;
	if (!thread)
		return -1;
	thread->source.cpu = record->cpu;
	thread->source.time = clock_ns(&converter->trace->clock, record->ts);
	return 0;
}

/* The count is -1 if the kernel had no room to store it. */
static void put_loss(struct converter *converter, long long missed)
{
	uint32_t count = MIN(MAX(missed, 1), UINT32_MAX);

	converter->totals->lost += count;
	PUT_TIMED(converter, LOST, count);
}

static int convert_record(struct tracecmd_input *trace, struct tep_record *record, int cpu,
			  void *context)
{
	struct tep_handle *formats = tracecmd_get_tep(trace);
	struct converter *converter = context;
	const struct binding *binding = converter->bindings;
	int id = tep_data_type(formats, record);
	uint64_t fields[MAX_FIELDS];

	(void)cpu;
	if (++converter->records % RECORDS_PER_TICK == 0)
		progress_tick();
	while (binding->tracepoint && binding->id != id)
		binding++;
	if (!binding->tracepoint && !record->missed_events)
		return 0;
	if (enter_thread(converter, formats, record))
		return converter->result = -1;
	if (binding->vcpu)
		converter->thread->source.vcpu = read_field(binding->vcpu, record);
	if (record->missed_events)
		put_loss(converter, record->missed_events);
	for (size_t i = 0; i < MAX_FIELDS; i++)
		fields[i] = read_field(binding->fields[i], record);
	if (binding->tracepoint)
		binding->tracepoint->handle(converter, fields);
	return converter->result;
}

int convert_trace(const struct kvm_trace *trace, struct log_writer *writer,
		  struct conversion_totals *totals)
{
	struct tracecmd_input *input = kvm_trace_open(trace);
	struct binding bindings[TRACEPOINTS + 1] = {};
	struct converter converter = { .trace = trace,
				       .writer = writer,
				       .totals = totals,
				       .bindings = bindings,
				       .threads = SET_OF(struct thread, compare_threads) };

	if (!input)
		return -1;
	bind_tracepoints(tracecmd_get_tep(input), bindings);
	/* libtracecmd does not say how much of a trace is left. */
	progress_begin_timed("importing");
	if (tracecmd_iterate_events(input, NULL, 0, convert_record, &converter) < 0 &&
	    !converter.result)
		converter.result = fail("cannot read the trace to its end");
	progress_end();
	tracecmd_close(input);
	set_free(&converter.threads);
	return converter.result;
}
