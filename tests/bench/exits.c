// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: exits ptvisor|kvm
 *
 * Inside the lab: prints the TSC ticks of an exit, with the log on and being drained.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "ptvisor/control.h"
#include "recording/recorder.h"
#include "system/vm.h"

#define CODE 0x1000
#define EXITS 20000

/* 1: the instruction; dec %si; jnz 1b; hlt */
static void load_loop(struct vm *vm, const char *instruction)
{
	memcpy(vm->ram + CODE,
	       (uint8_t[]){ instruction[0], instruction[1], 0x4e, 0x75, 0xfb, 0xf4 }, 6);
}

static uint64_t run_loop(struct vcpu *vcpu, unsigned int rounds, unsigned int exits_per_round)
{
	uint64_t start = __rdtsc();

	vcpu->regs.rsi = rounds;
	vcpu_run_from(vcpu, CODE);
	for (unsigned int exits = 1;
	     vcpu->run->exit_reason != KVM_EXIT_HLT && exits < rounds * exits_per_round; exits++)
		assert_ioctl(vcpu->fd, KVM_RUN, 0);
	return (__rdtsc() - start) / ((uint64_t)rounds * exits_per_round);
}

static void measure(struct vm *vm, const char *name, const char *instruction,
		    unsigned int exits_per_round)
{
	load_loop(vm, instruction);
	run_loop(&vm->vcpus[0], 1, exits_per_round);
	printf("%s %lu\n", name, run_loop(&vm->vcpus[0], EXITS / exits_per_round, exits_per_round));
}

static void set_kvm_tracepoints(const char *events)
{
	FILE *file = fopen("/sys/kernel/tracing/set_event", "w");

	assert_true(file && fputs(events, file) >= 0 && !fclose(file));
}

int main(int argc, char **argv)
{
	const struct kvm_guest_debug step = { .control = KVM_GUESTDBG_ENABLE |
							 KVM_GUESTDBG_SINGLESTEP };
	const struct recorder_options options = { .folder = "/tmp/exits.rec", .guest = "loop" };
	bool kvm = argc == 2 && !strcmp(argv[1], "kvm");
	struct recorder *recorder = NULL;
	struct vm vm;

	/* On any other machine, /dev/kvm is not ours to use. */
	if (!getenv("PTVISOR_LAB"))
		return 2;
	if (kvm)
		set_kvm_tracepoints("kvm_entry kvm_exit kvm_cpuid kvm_pio\n");
	else
		assert_non_null(recorder = recorder_start(&options));

	vm_create(&vm, kvm ? "/dev/kvm" : PTV_VM_DEVICE);
	vm_add_vcpu(&vm);
	measure(&vm, "cpuid", "\x0f\xa2", 1);
	measure(&vm, "out", "\xe6\x80", 1);
	if (!kvm)
		return recorder_finish(recorder, OUTCOME_POWERED_OFF) ? 2 : 0;

	set_kvm_tracepoints("");
	/* KVM steps on only from the address at which it was told to. */
	vm.vcpus[0].regs.rip = CODE;
	assert_ioctl(vm.vcpus[0].fd, KVM_SET_REGS, &vm.vcpus[0].regs);
	assert_ioctl(vm.vcpus[0].fd, KVM_SET_GUEST_DEBUG, &step);
	measure(&vm, "step", "\x89\xc0", 3);
	return 0;
}
