// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: exits ptvisor|kvm
 *
 * Inside the lab: prints the TSC ticks of an exit, with the log on and being drained. Each of
 * ptvisor's loops leaves a recording under its name.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "ptvisor/control.h"
#include "recorder/recorder.h"
#include "system/vm.h"

#define EXITS 60000

/* 1: the instruction; dec %si; jnz 1b; hlt */
struct loop {
	const char *name;
	uint64_t address;
	uint8_t instruction[2];
	unsigned int exits_per_round;
};

static const struct loop cpuid_loop = { "cpuid", 0x1100, { 0x0f, 0xa2 }, 1 };
static const struct loop out_loop = { "out", 0x1200, { 0xe6, 0x80 }, 1 };
static const struct loop step_loop = { "step", 0x1300, { 0x89, 0xc0 }, 3 };

static void run_loop(struct vcpu *vcpu, const struct loop *loop, unsigned int exits)
{
	vcpu->regs.rsi = exits / loop->exits_per_round;
	vcpu_run_from(vcpu, loop->address);
	for (unsigned int done = 1; vcpu->run->exit_reason != KVM_EXIT_HLT && done < exits; done++)
		if (ioctl(vcpu->fd, KVM_RUN, 0))
			fail_msg("KVM_RUN: %m");
}

/* The clock stops when the recorder, if there is one, has written its last byte. */
static void measure(struct vm *vm, const struct loop *loop, struct recorder *recorder)
{
	const uint8_t code[] = {
		loop->instruction[0], loop->instruction[1], 0x4e, 0x75, 0xfb, 0xf4,
	};
	uint64_t start;

	memcpy(vm->ram + loop->address, code, sizeof(code));
	run_loop(&vm->vcpus[0], loop, loop->exits_per_round);
	start = __rdtsc();
	run_loop(&vm->vcpus[0], loop, EXITS);
	if (recorder)
		assert_int_equal(recorder_finish(recorder, OUTCOME_POWERED_OFF), 0);
	printf("%s %llu\n", loop->name, (__rdtsc() - start) / EXITS);
}

static void measure_ptvisor(const struct loop *loop)
{
	const struct recorder_options options = { .folder = loop->name, .guest = "loop" };
	struct recorder *recorder = recorder_start(&options);
	struct vm vm;

	assert_non_null(recorder);
	vm_create(&vm, PTV_VM_DEVICE);
	vm_add_vcpu(&vm);
	measure(&vm, loop, recorder);
	vm_destroy(&vm);
}

static void set_kvm_tracepoints(const char *events)
{
	FILE *file = fopen("/sys/kernel/tracing/set_event", "w");

	assert_true(file && fputs(events, file) >= 0 && !fclose(file));
}

static void measure_kvm(void)
{
	const struct kvm_guest_debug step = { .control = KVM_GUESTDBG_ENABLE |
							 KVM_GUESTDBG_SINGLESTEP };
	struct vm vm;

	set_kvm_tracepoints("kvm_entry kvm_exit kvm_cpuid kvm_pio\n");
	vm_create(&vm, "/dev/kvm");
	vm_add_vcpu(&vm);
	measure(&vm, &cpuid_loop, NULL);
	measure(&vm, &out_loop, NULL);

	set_kvm_tracepoints("");
	/* KVM steps on only from the address at which it was told to. */
	vm.vcpus[0].regs.rip = step_loop.address;
	assert_ioctl(vm.vcpus[0].fd, KVM_SET_REGS, &vm.vcpus[0].regs);
	assert_ioctl(vm.vcpus[0].fd, KVM_SET_GUEST_DEBUG, &step);
	measure(&vm, &step_loop, NULL);
}

int main(int argc, char **argv)
{
	/* On any other machine, /dev/kvm is not ours to use. */
	if (!getenv("PTVISOR_LAB") || argc != 2)
		return 2;
	if (!strcmp(argv[1], "kvm")) {
		measure_kvm();
	} else {
		measure_ptvisor(&cpuid_loop);
		measure_ptvisor(&out_loop);
	}
	return 0;
}
