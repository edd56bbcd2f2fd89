// SPDX-License-Identifier: GPL-2.0-only
#include "recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/message.h"
#include "recording/control.h"
#include "recording/crash_catch.h"
#include "recording/describe.h"
#include "recording/destination.h"
#include "recording/layout.h"
#include "recording/manifest.h"
#include "recording/saved_memory.h"
#include "recording/symbols_copy.h"
#include "recording/symbols.h"

#define DEFAULT_SUBBUF_COUNT 8U
#define DEFAULT_LOG_BYTES (DEFAULT_SUBBUF_COUNT * (512U << 10))

/* How long the records of a quiet guest wait for the disk. */
#define DRAIN_PERIOD_MS 100

struct recorder {
	struct folder folder;
	json_t *manifest;
	int finishing; /* an eventfd */
	pthread_t thread;
	pthread_mutex_t lock; /* lends the control device and the flow to recorder_flush() */
	bool failed; /* a drain did, and so the files may be closed */

	/* The thread's, until it is joined. */
	int control;
	struct log_drain logs;
	struct flow_drain flow;
	struct ptv_session_status status;
	json_t *crash; /* keys for the manifest, or NULL */
	bool cut_short;
};

static int set_up_flow(struct recorder *recorder, struct ptv_flow_config *config)
{
	uint64_t bytes = config->buffer_bytes ?: PTV_FLOW_DEFAULT_BYTES;

	if (bytes < PTV_FLOW_MIN_BYTES || bytes > PTV_FLOW_MAX_BYTES || !powerof2(bytes))
		return fail("the flow buffer must be a power of two from %u KiB to %u MiB",
			    PTV_FLOW_MIN_BYTES >> 10, PTV_FLOW_MAX_BYTES >> 20);
	config->buffer_bytes = bytes;
	if (control_set_up_flow(recorder->control, config))
		return -1;
	return flow_drain_init(&recorder->flow, recorder->control, &recorder->folder, bytes);
}

static bool wants_flow(int control, const struct recorder_options *options)
{
	return options->flow ||
	       (options->flow_with_hardware && !control_hardware_obstacle(control));
}

/* Leaves the options as they are in force. */
static int start_session(struct recorder *recorder, struct recorder_options *options)
{
	const uint32_t min_bytes = PTV_SUBBUF_MIN_COUNT * PTV_SUBBUF_MIN_BYTES;
	uint32_t bytes = options->log_bytes ?: DEFAULT_LOG_BYTES;
	uint32_t subbuf = MAX(bytes / DEFAULT_SUBBUF_COUNT, PTV_SUBBUF_MIN_BYTES);
	struct ptv_session_config config = {
		.scope = PTV_SCOPE_FAMILY,
		.intercepts = options->intercepts,
		.subbuf_bytes = MIN(subbuf, PTV_SUBBUF_MAX_BYTES),
	};

	if (bytes < min_bytes || bytes > PTV_LOG_MAX_BYTES)
		return fail("the log buffer must be from %u KiB to %u MiB", min_bytes >> 10,
			    PTV_LOG_MAX_BYTES >> 20);
	config.subbuf_count = bytes / config.subbuf_bytes;

	recorder->control = control_open();
	if (recorder->control < 0)
		return -1;
	options->flow = wants_flow(recorder->control, options);
	if (options->flow && set_up_flow(recorder, &options->flow_config))
		return -1;
	if (options->catch_crash && CONTROL_CALL(recorder->control, PTV_CRASH_CATCH, NULL))
		return -1;
	if (CONTROL_CALL(recorder->control, PTV_SESSION_START, &config))
		return -1;
	return log_drain_init(&recorder->logs, recorder->control, &recorder->folder, LOG_FILE_STEM);
}

static int start_folder(struct recorder *recorder, const struct recorder_options *options)
{
	int symbols = -1;
	int result;

	/* First, for it may be a file of the recording that is about to be replaced. */
	if (options->symbols) {
		symbols = open(options->symbols, O_RDONLY | O_CLOEXEC);
		if (symbols < 0)
			return fail("cannot read %s: %m", options->symbols);
	}
	recorder->manifest = describe_start(options);
	if (options->symbols_offset)
		recorder_note(recorder, "symbols_offset",
			      json_sprintf("0x%" PRIx64, options->symbols_offset));
	result = destination_prepare(&recorder->folder, options->folder);
	if (!result)
		result = manifest_store(&recorder->folder, recorder->manifest);
	if (symbols < 0)
		return result;
	if (!result)
		result = symbols_copy(&recorder->folder, symbols, options->symbols);
	close(symbols);
	return result;
}

/* Flow is first because a vCPU waits for it. */
static int drain(struct recorder *recorder)
{
	int result = 0;

	pthread_mutex_lock(&recorder->lock);
	if (recorder->flow.packets)
		result = flow_drain_run(&recorder->flow);
	result = result ?: log_drain_run(&recorder->logs);
	recorder->failed |= result;
	pthread_mutex_unlock(&recorder->lock);
	return result;
}

static int drain_until_finishing(struct recorder *recorder)
{
	struct pollfd waits[] = {
		{ .fd = recorder->finishing, .events = POLLIN },
		{ .fd = recorder->control, .events = POLLIN },
	};

	for (;;) {
		if (TEMP_FAILURE_RETRY(poll(waits, 2, DRAIN_PERIOD_MS)) < 0)
			return fail("cannot wait for " PTV_CONTROL_DEVICE ": %m");
		if (waits[0].revents)
			return 0;
		if (drain(recorder))
			return -1;
		if (!recorder->crash)
			recorder->crash = crash_catch(recorder->control, &recorder->folder);
	}
}

static void *record(void *argument)
{
	struct recorder *recorder = argument;
	int failed = drain_until_finishing(recorder);

	failed |= CONTROL_CALL(recorder->control, PTV_SESSION_STOP, NULL);
	if (!failed)
		failed = drain(recorder);
	failed |= CONTROL_CALL(recorder->control, PTV_SESSION_STATUS, &recorder->status);

	/* After a failure, this is what lets a vCPU that waits for a drain go on. */
	close(recorder->control);
	recorder->control = -1;

	failed |= log_drain_close(&recorder->logs);
	failed |= flow_drain_close(&recorder->flow);
	if (failed)
		message("the recording in %s is cut short here", recorder->folder.path);
	recorder->cut_short = failed;
	return NULL;
}

/* The runner's signals are for its own threads, and SIGXFSZ must become a failed write. */
static int start_thread(struct recorder *recorder)
{
	sigset_t all, before;
	int error;

	recorder->finishing = eventfd(0, EFD_CLOEXEC);
	if (recorder->finishing < 0)
		return fail("cannot start the recorder: %m");
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&recorder->thread, NULL, record, recorder);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? fail("cannot start the recorder: %s", strerror(error)) : 0;
}

static void recorder_free(struct recorder *recorder)
{
	if (recorder->control >= 0)
		close(recorder->control);
	if (recorder->finishing >= 0)
		close(recorder->finishing);
	log_drain_free(&recorder->logs);
	flow_drain_free(&recorder->flow);
	folder_close(&recorder->folder);
	json_decref(recorder->crash);
	json_decref(recorder->manifest);
	free(recorder);
}

struct recorder *recorder_start(const struct recorder_options *options)
{
	struct recorder *recorder = malloc(sizeof(*recorder));
	struct recorder_options in_force = *options;

	if (!recorder) {
		message("out of memory");
		return NULL;
	}
	*recorder = (struct recorder){
		.folder.fd = -1, .finishing = -1, .control = -1, .lock = PTHREAD_MUTEX_INITIALIZER
	};

	/* The session is first, so that a refusal costs no earlier recording. */
	if (start_session(recorder, &in_force) || start_folder(recorder, &in_force) ||
	    start_thread(recorder)) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

int recorder_flush(struct recorder *recorder)
{
	int result;

	pthread_mutex_lock(&recorder->lock);
	result = recorder->failed ? -1 : flow_drain_flush(&recorder->flow);
	pthread_mutex_unlock(&recorder->lock);
	return result;
}

void recorder_final_state(struct recorder *recorder, unsigned int vcpu, const struct kvm_regs *regs,
			  const struct kvm_sregs *sregs)
{
	if (json_array_append_new(json_object_get(recorder->manifest, "final_state"),
				  describe_vcpu(vcpu, regs, sregs)))
		message("out of memory: the last state of vCPU %u is not recorded", vcpu);
}

void recorder_note(struct recorder *recorder, const char *key, json_t *value)
{
	if (json_object_set_new(recorder->manifest, key, value))
		message("the recording lacks its \"%s\"", key);
}

int recorder_final_memory(struct recorder *recorder, const struct ram_range *ranges, size_t count)
{
	return saved_memory_write(&recorder->folder, getpid(), ranges, count);
}

static int complete_manifest(struct recorder *recorder, enum guest_outcome outcome)
{
	json_t *end = json_pack("{sb so sI so so}", "complete", !recorder->cut_short, "outcome",
				describe_outcome(outcome), "lost_records",
				(json_int_t)recorder->status.lost_records, "logs",
				describe_logs(&recorder->logs), "streams",
				describe_streams(&recorder->flow));

	if (json_object_update_new(recorder->manifest, end) ||
	    (recorder->crash && json_object_update(recorder->manifest, recorder->crash)))
		return fail("out of memory");
	return manifest_store(&recorder->folder, recorder->manifest);
}

static void report_losses(const struct recorder *recorder)
{
	if (recorder->status.lost_records)
		message("the event log lost %llu records; try a larger --log-buffer",
			recorder->status.lost_records);
	for (unsigned int number = 0; number < recorder->flow.count; number++) {
		const struct ptv_flow_status *status = &recorder->flow.streams[number].status;

		if (status->gaps)
			message("gaps in the flow of vCPU %u: %llu", status->vcpu, status->gaps);
		if (status->state == PTV_FLOW_ERROR)
			message("the flow of vCPU %u ends early: %s", status->vcpu,
				status->obstacle == PTV_OBSTACLE_BUSY ?
					"the host took its PT unit" :
					"its PT unit reported an error");
	}
}

int recorder_finish(struct recorder *recorder, enum guest_outcome outcome)
{
	int result;

	eventfd_write(recorder->finishing, 1);
	pthread_join(recorder->thread, NULL);
	result = complete_manifest(recorder, outcome) || recorder->cut_short ? -1 : 0;
	report_losses(recorder);
	recorder_free(recorder);
	return result;
}
