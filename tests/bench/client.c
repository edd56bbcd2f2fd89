// SPDX-License-Identifier: GPL-2.0-only
#include "client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/in_lab.h"
#include "guests/bench.h"
#include "guests/runtime/layout.h"

void client_init(void)
{
	/* Outside a test, cmocka would otherwise fail without a word. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	assert_true(lab_inside());
	/* No page of a library may have to come from the lab's host while the clock runs. */
	assert_return_code(mlockall(MCL_CURRENT), errno);
}

bool client_is_at_mark(const struct vcpu *vcpu)
{
	return vcpu->run->exit_reason == KVM_EXIT_IO && vcpu->run->io.port == BENCH_PORT;
}

void client_run_to_mark(struct vcpu *vcpu)
{
	do {
		assert_int_equal(vcpu_resume(vcpu), KVM_EXIT_IO);
		assert_int_not_equal(vcpu->run->io.port, EXIT_PORT);
	} while (!client_is_at_mark(vcpu));
}

struct vcpu *client_start(struct vm *vm, const char *guest)
{
	struct cpuid_table cpuid;
	struct vcpu *vcpu = vm_add_vcpu(vm);

	vm_supported_cpuid(vm, &cpuid);
	assert_ioctl(vcpu->fd, KVM_SET_CPUID2, &cpuid);
	vcpu_run_from(vcpu, vm_load_guest(vm, vcpu, guest));
	client_run_to_mark(vcpu);
	return vcpu;
}

unsigned long client_run_past(const struct vcpu *vcpu, uint32_t reason)
{
	for (unsigned long exits = 0;; exits++) {
		if (ioctl(vcpu->fd, KVM_RUN, 0))
			fail_msg("KVM_RUN: %m");
		if (vcpu->run->exit_reason != reason)
			return exits;
	}
}
