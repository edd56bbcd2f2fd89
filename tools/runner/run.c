// SPDX-License-Identifier: GPL-2.0-only
/* Checks what the user gave, picks the place to run it, and tells how it ended. */
#include "runner/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <ptvisor/control.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/lab.h"
#include "recording/destination.h"
#include "recording/saved_memory.h"
#include "runner/machine.h"
#include "runner/options.h"
#include "runner/relaunch.h"

#define KVM_DEVICE "/dev/kvm"
#define NS_PER_MS 1000000

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+.,/:@-"

struct guest {
	struct run_options options;
	struct guest_memory memory;
	struct boot_entry entry;
	bool recorded;
};

static const enum exit_status outcome_statuses[] = {
	[OUTCOME_POWERED_OFF] = STATUS_OK,	  [OUTCOME_FAILED] = STATUS_GUEST_FAILED,
	[OUTCOME_CRASHED] = STATUS_GUEST_CRASHED, [OUTCOME_HUNG] = STATUS_GUEST_HUNG,
	[OUTCOME_ERROR] = STATUS_ERROR,
};

static int load(struct guest *guest)
{
	struct run_options *options = &guest->options;
	struct boot_request request = { .append = options->append, .cpus = options->cpus };
	int result = image_open(&request.kernel, options->image);

	if (!result && options->initrd)
		result = image_open(&request.initrd, options->initrd);
	if (!result)
		result = load_guest(&guest->memory, &request, &guest->entry);
	if (!result && !options->trace.recorder.symbols && image_is_elf(&request.kernel))
		options->trace.recorder.symbols = options->image;
	if (!result)
		result = trace_flags_resolve(&options->trace);
	image_close(&request.initrd);
	image_close(&request.kernel);
	return result;
}

static void report_unclaimed(const struct board *board)
{
	const struct bus *ports = &board->ports, *mmio = &board->mmio;

	if (ports->unclaimed && mmio->unclaimed)
		message("accesses with no device: %" PRIu64 " to ports, first %#" PRIx64
			"; %" PRIu64 " to memory, first %#" PRIx64,
			ports->unclaimed, ports->first_unclaimed, mmio->unclaimed,
			mmio->first_unclaimed);
	else if (ports->unclaimed)
		message("accesses with no device: %" PRIu64 " to ports, first %#" PRIx64,
			ports->unclaimed, ports->first_unclaimed);
	else if (mmio->unclaimed)
		message("accesses with no device: %" PRIu64 " to memory, first %#" PRIx64,
			mmio->unclaimed, mmio->first_unclaimed);
}

/* Keeps every vCPU's last state, and says how the run ended. */
static int conclude(const struct machine *machine, struct recorder *recorder)
{
	bool ended_itself =
		machine->outcome == OUTCOME_POWERED_OFF || machine->outcome == OUTCOME_FAILED;
	char place[64] = "";
	int result = 0;

	for (unsigned int i = 0; i < machine->vm->cpu_count && !result; i++) {
		struct kvm_sregs sregs;
		struct kvm_regs regs;

		result = vm_cpu_state(&machine->vm->cpus[i], &regs, &sregs);
		if (!result && recorder)
			recorder_final_state(recorder, i, &regs, &sregs);
		if (!result && !ended_itself && i == machine->last_vcpu)
			snprintf(place, sizeof(place), " (vCPU %u, RIP 0x%llx)", i, regs.rip);
	}
	report_unclaimed(&machine->board);
	message("%s%s", machine->reason, place);
	return result;
}

static int save_memory(const struct guest_memory *memory, struct recorder *recorder)
{
	uint64_t low = memory_low_end(memory);
	const struct ram_range ranges[] = {
		{ 0, low, memory->bytes },
		{ HIGH_MEMORY_BASE, memory->size - low, memory->bytes + low },
	};

	return recorder_final_memory(recorder, ranges, sizeof(ranges) / sizeof(*ranges));
}

static enum guest_outcome run_vm(const struct guest *guest, int device, struct recorder *recorder,
				 const sigset_t *stop_signals)
{
	const struct run_options *options = &guest->options;
	struct machine_options machine_options = {
		.timeout_ns = options->timeout_ms ? options->timeout_ms * NS_PER_MS : BOARD_NEVER,
		.filter_escapes = options->filter_escapes,
	};
	struct machine machine;
	struct vm vm;

	if (vm_create(&vm, device, &guest->memory, options->cpus, &guest->entry))
		return OUTCOME_ERROR;
	machine_run(&machine, &vm, &machine_options, stop_signals);
	if (conclude(&machine, recorder))
		machine.outcome = OUTCOME_ERROR;
	vm_destroy(&vm);
	return machine.outcome;
}

static enum exit_status run_here(struct guest *guest, int device)
{
	struct recorder *recorder = NULL;
	enum guest_outcome outcome;
	sigset_t stop_signals;

	/* From here on, no signal may end the program before its recording is complete. */
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	sigaddset(&stop_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	if (!guest->options.kvm) {
		recorder = recorder_start(&guest->options.trace.recorder);
		if (!recorder)
			return STATUS_ERROR;
	}
	outcome = run_vm(guest, device, recorder, &stop_signals);
	if (recorder && outcome != OUTCOME_POWERED_OFF && outcome != OUTCOME_FAILED &&
	    save_memory(&guest->memory, recorder))
		outcome = OUTCOME_ERROR;
	if (recorder && recorder_finish(recorder, outcome))
		return STATUS_ERROR;
	guest->recorded = recorder;
	return outcome_statuses[outcome];
}

static int run_loaded(struct guest *guest)
{
	const struct run_options *options = &guest->options;
	const char *path = options->kvm ? KVM_DEVICE : PTV_VM_DEVICE;
	bool may_use_lab = !options->native && !lab_inside();
	int device, status;

	if (options->kvm && may_use_lab) {
		if (!options->quiet)
			message("running on kvm_intel in the lab, an emulated Intel machine");
		return relaunch_in_lab(options, &guest->recorded);
	}
	device = open(path, O_RDWR | O_CLOEXEC);
	if (device < 0) {
		const char *reason = errno == ENOENT ? "the module is not loaded" : strerror(errno);

		if (!may_use_lab) {
			message("cannot open %s: %s", path, reason);
			return STATUS_ERROR;
		}
		if (!options->quiet)
			message("running in the lab, an emulated Intel machine (%s: %s)", path,
				reason);
		return relaunch_in_lab(options, &guest->recorded);
	}
	status = run_here(guest, device);
	close(device);
	return status;
}

/* The commands are for pasting, so a name that a shell would not take as it is stays out. */
static void point_to_recording(const struct recorder_options *recording)
{
	const char *folder = recording->folder;
	const char *word = folder[0] == '-' || folder[strspn(folder, SHELL_SAFE)] ? "REC" : folder;

	if (recording->flow)
		message("recorded in %s; next: 'ptvisor log %s' or 'ptvisor flow %s'", folder, word,
			word);
	else
		message("recorded in %s; next: 'ptvisor log %s'", folder, word);
}

int cmd_run(int argc, char **argv)
{
	struct guest guest = {};
	struct run_options *options = &guest.options;
	int status = STATUS_ERROR;

	if (run_options_parse(options, argc, argv))
		return STATUS_ERROR;
	if (options->help)
		return STATUS_OK;
	if (memory_create(&guest.memory, options->memory))
		return STATUS_ERROR;
	if (!load(&guest) && (options->kvm || !destination_check(options->trace.recorder.folder)))
		status = run_loaded(&guest);
	memory_destroy(&guest.memory);
	if (guest.recorded && !options->quiet)
		point_to_recording(&options->trace.recorder);
	return status;
}
