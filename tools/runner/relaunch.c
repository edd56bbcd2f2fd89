// SPDX-License-Identifier: GPL-2.0-only
#include "runner/relaunch.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/lab.h"
#include "recording/destination.h"
#include "recording/layout.h"
#include "recording/manifest.h"
#include "runner/memory.h"
#include "runner/terminal.h"

/* The lab has 2 GiB at most, which also holds its kernel, the buffers and the recording. */
#define LAB_GUEST_MAX_BYTES GIB
#define LAB_RESERVE_BYTES (512 * MIB)

/* The deadline is only for a lab that has hung: Bochs on a busy host is this much slower. */
#define LAB_SLOWDOWN 60
#define LAB_OVERHEAD_MS (10 * 60 * 1000ULL)
#define LAB_UNTIMED_MS (24 * 3600 * 1000ULL)

#define COPY_BYTES GIB

static uint64_t lab_memory(const struct run_options *options)
{
	const struct recorder_options *recording = &options->trace.recorder;

	/* The recorder has a copy of each flow buffer. */
	return options->memory + recording->log_bytes +
	       2 * recording->flow_config.buffer_bytes * options->cpus;
}

static int run_in_lab(const struct run_options *options, const char *folder)
{
	const char *files[] = { options->initrd, options->trace.recorder.symbols };
	const char *with[4] = { options->image };
	const char *outputs[] = { folder, NULL };
	struct lab_options lab = {
		.kvm = options->kvm,
		.memory = lab_memory(options) + LAB_RESERVE_BYTES,
		.deadline_ms = options->timeout_ms ?
				       LAB_OVERHEAD_MS + options->timeout_ms * LAB_SLOWDOWN :
				       LAB_UNTIMED_MS,
		.bare_cwd = true,
		.with = with,
		.outputs = outputs,
	};
	struct run_options inner = *options;
	struct run_command command;
	struct terminal terminal;
	int status;

	for (size_t i = 0, count = 1; i < sizeof(files) / sizeof(*files); i++)
		if (files[i] && files[i] != options->image)
			with[count++] = files[i];
	inner.trace.recorder.folder = folder;
	inner.native = true;
	inner.quiet = true;
	run_options_spell(&inner, &command);

	terminal_enter(&terminal);
	status = lab_run(&lab, command.argv);
	terminal_leave(&terminal);
	return status;
}

static int copy_file(const struct folder *from, const struct folder *to, const char *name)
{
	int source = folder_read(from, name);
	struct folder_file file;
	ssize_t copied = -1;

	if (source < 0)
		return -1;
	if (!folder_file_create(&file, to, name)) {
		do
			copied = sendfile(file.fd, source, NULL, COPY_BYTES);
		while (copied > 0);
		if (copied)
			message("cannot write %s/%s: %m", to->path, name);
		copied |= folder_file_close(&file);
	}
	close(source);
	return copied ? -1 : 0;
}

static int copy_data(const struct folder *from, const struct folder *to)
{
	DIR *listing = opendir(from->path);
	const struct dirent *entry;
	int result = 0;

	if (!listing)
		return fail("cannot list %s: %m", from->path);
	while (!result && (entry = readdir(listing)))
		if (layout_is_data(entry->d_name))
			result = copy_file(from, to, entry->d_name);
	closedir(listing);
	return result;
}

/* The manifest says "complete" only while all the data is there. */
static int copy_recording(const struct folder *from, const char *path)
{
	json_t *manifest = manifest_load(from);
	json_t *unfinished = json_copy(manifest);
	struct folder to;
	int result = -1;

	json_object_set_new(unfinished, "complete", json_false());
	if (unfinished && !destination_prepare(&to, path)) {
		if (!manifest_store(&to, unfinished) && !copy_data(from, &to))
			result = manifest_store(&to, manifest);
		folder_close(&to);
	}
	json_decref(unfinished);
	json_decref(manifest);
	return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

/* The lab records to a folder of its own, so that a failed lab costs no earlier recording. */
static int record_in_lab(const struct run_options *options, const char *staging, bool *recorded)
{
	int status = run_in_lab(options, staging);
	struct folder from;

	if (folder_open(&from, staging))
		return STATUS_ERROR;
	if (folder_has(&from, MANIFEST_FILE)) {
		*recorded = !copy_recording(&from, options->trace.recorder.folder);
		if (!*recorded) {
			message("the recording stays in %s", staging);
			folder_close(&from);
			return STATUS_ERROR;
		}
	}
	folder_close(&from);
	nftw(staging, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
	return status;
}

int relaunch_in_lab(const struct run_options *options, bool *recorded)
{
	char staging[PATH_MAX];

	*recorded = false;
	if (lab_memory(options) > LAB_GUEST_MAX_BYTES) {
		message("the lab has room for %llu MiB of guest memory and buffers, not %llu; lower --mem",
			LAB_GUEST_MAX_BYTES / MIB, lab_memory(options) / MIB);
		return STATUS_ERROR;
	}
	if (options->kvm)
		return run_in_lab(options, NULL);

	snprintf(staging, sizeof(staging), "%s/ptvisor-run.XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	if (!mkdtemp(staging)) {
		message("cannot create %s: %m", staging);
		return STATUS_ERROR;
	}
	return record_in_lab(options, staging, recorded);
}
