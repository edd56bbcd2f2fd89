// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: exits ptvisor|kvm NAME
 *
 * Inside the lab: prints "NAME TICKS" for one kind of exit, with the log on and being drained, or
 * with KVM's tracepoints on. On ptvisor it leaves a recording under that name.
 */
#include <errno.h>
#include <linux/mman.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "client.h"
#include "guests/bench.h"
#include "guests/runtime/layout.h"
#include "ptvisor/control.h"
#include "recorder/recorder.h"

/* The recorder's last write is spread over ptvisor's. KVM has no such fixed cost. */
#define REAL_MODE_EXITS 60000
#define REAL_MODE_EXITS_ON_KVM 6000
#define REAL_MODE_CODE 0x1000
#define HUGE_PAGE_BYTES (2U << 20)
#define UNTOUCHED_BYTES ((size_t)BENCH_ROUNDS * PAGE_BYTES)
#define UNTOUCHED_SLOT 2

struct loop {
	const char *name;
	const char *tracepoints; /* beside kvm_entry and kvm_exit: those with the same facts */
	uint8_t instruction[2]; /* of a loop in real mode */
	enum bench_loop in_guest; /* if there is no instruction */
	bool huge_pages;
};

static const struct loop loops[] = {
	{ "cpuid", "kvm_cpuid", .instruction = { 0x0f, 0xa2 } },
	{ "out", "kvm_pio", .instruction = { 0xe6, 0x80 } },
	{ "msr", "kvm_msr", .in_guest = LOOP_MSR_WRITE },
	{ "apic", "kvm_apic", .in_guest = LOOP_APIC_WRITE },
	{ "mmio", "kvm_mmio", .in_guest = LOOP_MMIO_WRITE },
	{ "touch", "kvm_page_fault", .in_guest = LOOP_FIRST_TOUCH },
	{ "touch-huge", "kvm_page_fault", .in_guest = LOOP_FIRST_TOUCH, .huge_pages = true },
	{ "fault", "", .in_guest = LOOP_PAGE_FAULT },
};

/* Leaves the vCPU in front of the loop, which it has been through once. */
static void start_in_real_mode(struct vm *vm, const char *device, const struct loop *loop,
			       unsigned int rounds)
{
	/* 1: the instruction; dec %si; jnz 1b; hlt */
	const uint8_t code[] = {
		loop->instruction[0], loop->instruction[1], 0x4e, 0x75, 0xfb, OPCODE_HLT,
	};
	struct vcpu *vcpu;

	vm_create(vm, device);
	vcpu = vm_add_vcpu(vm);
	memcpy(vm->ram + REAL_MODE_CODE, code, sizeof(code));
	vcpu->regs.rsi = 1;
	if (vcpu_run_from(vcpu, REAL_MODE_CODE) != KVM_EXIT_HLT)
		assert_int_equal(vcpu_resume(vcpu), KVM_EXIT_HLT);
	vcpu->regs.rsi = rounds;
	vcpu->regs.rip = REAL_MODE_CODE;
	assert_ioctl(vcpu->fd, KVM_SET_REGS, &vcpu->regs);
}

/* The host has the pages already, so that clearing them is not counted. */
static void add_untouched_ram(const struct vm *vm, bool huge_pages)
{
	void *ram = aligned_alloc(HUGE_PAGE_BYTES, UNTOUCHED_BYTES);
	const struct kvm_userspace_memory_region region = {
		.slot = UNTOUCHED_SLOT,
		.guest_phys_addr = UNTOUCHED_RAM,
		.memory_size = UNTOUCHED_BYTES,
		.userspace_addr = (uintptr_t)ram,
	};

	assert_return_code(
		madvise(ram, UNTOUCHED_BYTES, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE), errno);
	assert_return_code(madvise(ram, UNTOUCHED_BYTES, MADV_POPULATE_WRITE), errno);
	if (huge_pages)
		assert_return_code(madvise(ram, UNTOUCHED_BYTES, MADV_COLLAPSE), errno);
	assert_ioctl(vm->fd, KVM_SET_USER_MEMORY_REGION, &region);
}

static void start_guest(struct vm *vm, const char *device, const struct loop *loop)
{
	struct vcpu *vcpu;

	vm_create(vm, device);
	vm_add_apics(vm);
	vcpu = client_start(vm, "exit_loops-64");
	if (loop->in_guest == LOOP_FIRST_TOUCH)
		add_untouched_ram(vm, loop->huge_pages);
	((uint8_t *)vcpu->run)[vcpu->run->io.data_offset] = loop->in_guest;
	client_run_to_mark(vcpu);
}

/* The clock stops when the recorder, if there is one, has written its last byte. */
static void measure(const char *device, const struct loop *loop, struct recorder *recorder)
{
	bool real_mode = loop->instruction[0];
	unsigned int rounds = BENCH_ROUNDS;
	const struct kvm_run *run;
	uint64_t start, ticks;
	struct vm vm;

	if (real_mode) {
		rounds = recorder ? REAL_MODE_EXITS : REAL_MODE_EXITS_ON_KVM;
		start_in_real_mode(&vm, device, loop, rounds);
	} else {
		start_guest(&vm, device, loop);
	}
	run = vm.vcpus[0].run;
	start = __rdtsc();
	client_run_past(&vm.vcpus[0], real_mode ? KVM_EXIT_IO : KVM_EXIT_MMIO);
	if (recorder)
		assert_int_equal(recorder_finish(recorder, OUTCOME_POWERED_OFF), RECORDER_WHOLE);
	ticks = __rdtsc() - start;

	assert_true(real_mode ? run->exit_reason == KVM_EXIT_HLT : client_is_at_mark(vm.vcpus));
	printf("%s %.1f\n", loop->name, (double)ticks / rounds);
	vm_destroy(&vm);
}

static void measure_ptvisor(const struct loop *loop)
{
	const struct recorder_options options = {
		.folder = loop->name,
		.guest = "loop",
		.intercepts = PTV_INTERCEPT_FAULTS,
	};
	struct recorder *recorder = recorder_start(&options);

	assert_non_null(recorder);
	measure(PTV_VM_DEVICE, loop, recorder);
}

static void measure_kvm(const struct loop *loop)
{
	FILE *file = fopen("/sys/kernel/tracing/set_event", "w");

	assert_non_null(file);
	fprintf(file, "kvm_entry kvm_exit %s\n", loop->tracepoints);
	assert_int_equal(fclose(file), 0);
	measure(KVM_DEVICE, loop, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	client_init();
	for (const struct loop *loop = loops; loop < loops + ARRAY_SIZE(loops); loop++) {
		if (!strcmp(argv[2], loop->name)) {
			(strcmp(argv[1], "kvm") ? measure_ptvisor : measure_kvm)(loop);
			return 0;
		}
	}
	return 2;
}
