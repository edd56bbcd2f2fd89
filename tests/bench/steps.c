// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: steps GUEST
 *
 * The baseline of software PT. Inside a lab with kvm_intel, it single-steps the measured part of a
 * guest, and prints "GUEST-instructions COUNT" and "GUEST-stepped TICKS". It keeps no trace.
 */
#include <stdio.h>
#include <x86intrin.h>

#include "client.h"
#include "guests/runtime/layout.h"
#include "system/text.h"

int main(int argc, char **argv)
{
	const struct kvm_guest_debug step = {
		.control = KVM_GUESTDBG_ENABLE | KVM_GUESTDBG_SINGLESTEP,
	};
	unsigned long long ticks;
	unsigned long steps;
	struct vcpu *vcpu;
	struct vm vm;

	if (argc != 2)
		return 2;
	client_init();
	vm_create(&vm, KVM_DEVICE);
	vcpu = client_start(&vm, text_format("%s-64", argv[1]));
	assert_ioctl(vcpu->fd, KVM_SET_GUEST_DEBUG, &step);
	ticks = __rdtsc();
	steps = client_run_past(vcpu, KVM_EXIT_DEBUG);
	ticks = __rdtsc() - ticks;

	assert_int_equal(vcpu->run->exit_reason, KVM_EXIT_IO);
	assert_int_equal(vcpu->run->io.port, SERIAL_PORT);
	printf("%s-instructions %lu\n%s-stepped %llu\n", argv[1], steps, argv[1], ticks);
	return 0;
}
