// SPDX-License-Identifier: GPL-2.0-only
/* Takes something away from a guest while it runs and is traced. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "choices.h"
#include "guests/runtime/layout.h"
#include "survival.h"
#include "system/vm.h"
#include "tracing.h"
#include "witness.h"

#define CODE 0x1000
#define SWEPT 0x30000 /* in slot 1 */
#define SWEPT_BYTES 0x10000
#define PAUSE_US 500
#define STALLED_US 20000
#define SECOND_CPU_ONLINE "/sys/devices/system/cpu/cpu1/online"

/* Shared between processes and threads. */
struct progress {
	atomic_uint laps, faults, mmio;
	atomic_bool drains, done;
	atomic_size_t flow_bytes;
	atomic_int vmm;
};

struct sweeper {
	struct vm vm;
	struct vcpu *vcpu;
	struct progress *progress;
};

static struct progress *progress_create(void)
{
	struct progress *progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(progress, MAP_FAILED);
	progress->drains = true;
	return progress;
}

/* A guest that writes to each page of SWEPT, and then reports a lap. */
static void sweeper_create(struct sweeper *sweeper, struct progress *progress)
{
	static const uint8_t code[] = {
		0xb8, 0x00, SWEPT >> 12, /* mov $SWEPT >> 4, %ax */
		0x8e, 0xd8, /* mov %ax, %ds */
		0xfb, /* sti */
		0xe6, 0x80, /* 1: out %al, $0x80 */
		0x89, 0x07, /* 2: mov %ax, (%bx) */
		0x80, 0xc7, 0x10, /* add $0x10, %bh */
		0x75, 0xf9, /* jnz 2b */
		0xeb, 0xf5, /* jmp 1b */
	};

	vm_create(&sweeper->vm, PTV_VM_DEVICE);
	memcpy(sweeper->vm.ram + CODE, code, sizeof(code));
	sweeper->vcpu = vm_add_vcpu(&sweeper->vm);
	sweeper->progress = progress;
	assert_int_equal(vcpu_run_from(sweeper->vcpu, CODE), KVM_EXIT_IO);
}

static void sweep(const struct sweeper *sweeper)
{
	long result = witness_ioctl(sweeper->vcpu->fd, KVM_RUN, 0);
	uint32_t reason = sweeper->vcpu->run->exit_reason;

	if (result == -EFAULT)
		sweeper->progress->faults++;
	else if (!result && reason == KVM_EXIT_IO)
		sweeper->progress->laps++;
	else if (!result && reason == KVM_EXIT_MMIO)
		sweeper->progress->mmio++;
	else if (result != -EINTR && (result || reason != KVM_EXIT_INTERNAL_ERROR))
		fail_msg("KVM_RUN gave %ld, exit %u", result, reason);
}

static void wait_for_change(const atomic_uint *counter)
{
	for (unsigned int before = *counter; *counter == before;)
		usleep(PAUSE_US);
}

static void wait_for_whole_lap(const struct progress *progress)
{
	wait_for_change(&progress->laps);
	wait_for_change(&progress->laps);
}

static _Noreturn void be_recorder(struct progress *progress)
{
	int control = tracing_start(0, &small_flow);
	struct sweeper sweeper;

	if (!fork_for_test()) {
		close(control);
		progress->vmm = getpid();
		sweeper_create(&sweeper, progress);
		for (;;)
			sweep(&sweeper);
	}
	while (!progress->done) {
		usleep(PAUSE_US);
		if (progress->drains)
			progress->flow_bytes += tracing_drain(control);
	}
	assert_ioctl(control, PTV_SESSION_STOP, 0);
	progress->flow_bytes += tracing_drain(control);
	_exit(0);
}

/* In odd rounds the recorder stops draining, until the vCPU waits for it. */
static pid_t start_recording(struct progress *progress, unsigned int round)
{
	pid_t recorder;

	assert_return_code(prctl(PR_SET_CHILD_SUBREAPER, 1), errno);
	recorder = fork_for_test();
	if (!recorder)
		be_recorder(progress);
	wait_for_change(&progress->laps);
	usleep(seeded_below(10 * PAUSE_US));
	if (round % 2) {
		progress->drains = false;
		for (unsigned int laps = 0; laps != progress->laps; usleep(STALLED_US))
			laps = progress->laps;
	}
	return recorder;
}

static void assert_ends(pid_t pid, int expected_status)
{
	int status;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, expected_status);
}

void vmm_is_killed(void **state)
{
	for (unsigned int round = 0; round < counts.kills; round++) {
		struct progress *progress = progress_create();
		pid_t recorder = start_recording(progress, round);

		kill(progress->vmm, SIGKILL);
		usleep(PAUSE_US);
		progress->done = true;
		assert_ends(recorder, 0);
		assert_ends(progress->vmm, SIGKILL);
		assert_true(progress->flow_bytes > 0);
	}
}

/* The guest runs on. */
void recorder_is_killed(void **state)
{
	for (unsigned int round = 0; round < counts.kills; round++) {
		struct progress *progress = progress_create();
		pid_t recorder = start_recording(progress, round);

		kill(recorder, SIGKILL);
		assert_ends(recorder, SIGKILL);
		wait_for_whole_lap(progress);
		kill(progress->vmm, SIGKILL);
		assert_ends(progress->vmm, SIGKILL);
	}
}

typedef void *disruption(void *sweeper);

/* The witness stays in this thread, with the vCPU. */
static struct progress *sweep_during(disruption *disrupt, bool with_flow)
{
	struct ptv_flow_config flow = small_flow;
	struct sweeper sweeper;
	pthread_t thread;
	int control;

	flow.flags = PTV_FLOW_KEEP_END;
	control = tracing_start(0, with_flow ? &flow : NULL);
	sweeper_create(&sweeper, progress_create());
	assert_int_equal(pthread_create(&thread, NULL, disrupt, &sweeper), 0);
	while (!sweeper.progress->done)
		sweep(&sweeper);
	pthread_join(thread, NULL);
	vm_destroy(&sweeper.vm);
	close(control);
	return sweeper.progress;
}

static void *take_memory(void *argument)
{
	const struct sweeper *sweeper = argument;
	const struct vm *vm = &sweeper->vm;
	uint8_t *swept = vm->ram + SWEPT;

	for (unsigned int i = 0; i < counts.memory_changes / 2; i++) {
		wait_for_whole_lap(sweeper->progress);
		switch (i % 4) {
		case 0: /* the pins keep the old pages, until the slot is made again */
			munmap(swept, SWEPT_BYTES);
			wait_for_change(&sweeper->progress->laps);
			vm_set_slot(vm, 1, 0, 0);
			vm_set_slot(vm, 1, SWEPT, SWEPT + SWEPT_BYTES);
			wait_for_change(&sweeper->progress->faults);
			assert_ptr_equal(mmap(swept, SWEPT_BYTES, PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
					 swept);
			break;
		case 1:
			madvise(swept, SWEPT_BYTES, MADV_DONTNEED);
			break;
		case 2:
			vm_set_slot(vm, 1, 0, 0);
			wait_for_change(&sweeper->progress->mmio);
			vm_set_slot(vm, 1, SWEPT, SWEPT + SWEPT_BYTES);
			break;
		default: /* the code itself */
			vm_set_slot(vm, 0, 0, 0);
			usleep(PAUSE_US);
			vm_set_slot(vm, 0, 0, DEVICE_PAGE);
		}
	}
	wait_for_whole_lap(sweeper->progress);
	sweeper->progress->done = true;
	return NULL;
}

void memory_goes_away(void **state)
{
	assert_true(sweep_during(take_memory, false)->faults > 0);
	assert_true(sweep_during(take_memory, true)->faults > 0);
}

void second_cpu_set(bool online)
{
	int fd = open(SECOND_CPU_ONLINE, O_WRONLY);

	assert_int_equal(write(fd, online ? "1" : "0", 1), 1);
	close(fd);
}

void thread_bind(int thread, unsigned long cpus)
{
	assert_return_code(sched_setaffinity(thread, sizeof(cpus), (cpu_set_t *)&cpus), errno);
}

static void *take_cpu(void *argument)
{
	const struct sweeper *sweeper = argument;

	thread_bind(0, FIRST_CPU);
	for (unsigned int i = 0; i < counts.hotplugs / 2; i++) {
		thread_bind(getpid(), SECOND_CPU);
		wait_for_change(&sweeper->progress->laps);
		second_cpu_set(false);
		wait_for_change(&sweeper->progress->laps);
		second_cpu_set(true);
	}
	thread_bind(getpid(), SECOND_CPU);
	wait_for_change(&sweeper->progress->laps);
	thread_bind(getpid(), FIRST_CPU | SECOND_CPU);
	sweeper->progress->done = true;
	return NULL;
}

void cpu_goes_offline(void **state)
{
	assert_true(sweep_during(take_cpu, false)->laps >= counts.hotplugs);
	assert_true(sweep_during(take_cpu, true)->laps >= counts.hotplugs);
}
