// SPDX-License-Identifier: GPL-2.0-only
#include "runner/relaunch.h"

#include "common/message.h"
#include "lab/lab.h"
#include "record/qemu.h"
#include "record/staging.h"
#include "record/venue.h"
#include "runner/memory.h"
#include "runner/qemu.h"
#include "runner/terminal.h"

/* The lab has 2 GiB at most, which also holds its kernel, the buffers and the recording. */
#define LAB_GUEST_MAX_BYTES GIB
#define LAB_RESERVE_BYTES (512 * MIB)

/* The deadline is only for a lab that has hung: Bochs on a busy host is this much slower. */
#define LAB_SLOWDOWN 60
#define LAB_OVERHEAD_MS (10 * 60 * 1000ULL)

/* The image, the initrd, the symbols, the modules, QEMU's folders and NULL. */
#define MAX_FILES (3 + MAX_MODULES + QEMU_FOLDERS + 1)

static uint64_t lab_memory(const struct run_options *options)
{
	const struct recorder_options *recording = &options->trace.recorder;

	/* The recorder has a copy of each flow buffer. */
	return options->memory + recording->log_bytes +
	       2 * recording->flow_config.buffer_bytes * options->cpus;
}

static void list_files(const struct run_options *options, bool qemu, const char **file)
{
	const char *symbols = options->trace.recorder.symbols;

	*file++ = options->image;
	if (options->initrd)
		*file++ = options->initrd;
	if (symbols && symbols != options->image)
		*file++ = symbols;
	for (unsigned int i = 0; i < options->module_count; i++)
		*file++ = options->modules[i].path;
	if (qemu)
		file += qemu_list_folders(file);
	*file = NULL;
}

static int run_in_lab(const struct run_options *options, bool qemu, const char *folder)
{
	const char *outputs[] = { folder, NULL };
	const char *with[MAX_FILES];
	struct lab_options lab = {
		.kvm = options->kvm,
		.memory = lab_memory(options) + LAB_RESERVE_BYTES,
		.deadline_ms = options->timeout_ms && !options->gdb ?
				       LAB_OVERHEAD_MS + options->timeout_ms * LAB_SLOWDOWN :
				       LAB_UNTIMED_MS,
		.bare_cwd = true,
		.program = qemu ? QEMU_PROGRAM : NULL,
		.channel = options->gdb_socket,
		.with = with,
		.outputs = outputs,
	};
	struct run_options inner = *options;
	struct run_command command;
	struct terminal terminal;
	int status;

	list_files(options, qemu, with);
	inner.trace.recorder.folder = folder;
	inner.native = true;
	inner.quiet = true;
	run_options_spell(&inner, &command);

	terminal_enter(&terminal);
	status = lab_run(&lab, command.argv);
	terminal_leave(&terminal);
	return status;
}

int relaunch_in_lab(const struct run_options *options, bool qemu, bool *recorded)
{
	struct staging staging;
	int status;

	*recorded = false;
	if (lab_memory(options) > LAB_GUEST_MAX_BYTES) {
		message("the lab has room for %llu MiB of guest memory and buffers, not %llu; lower --mem",
			LAB_GUEST_MAX_BYTES / MIB, lab_memory(options) / MIB);
		return STATUS_ERROR;
	}
	if (options->kvm)
		return run_in_lab(options, qemu, NULL);

	if (staging_create(&staging))
		return STATUS_ERROR;
	status = run_in_lab(options, qemu, staging.path);
	return staging_deliver(&staging, options->trace.recorder.folder, recorded) ? STATUS_ERROR :
										     status;
}
