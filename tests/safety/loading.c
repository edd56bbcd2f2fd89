// SPDX-License-Identifier: GPL-2.0-only
/* The module comes and goes. */
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <ptvisor/control.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "modules.h"
#include "survival.h"

static void assert_open_file_keeps_module(const char *device)
{
	int fd = open(device, O_RDWR);

	assert_int_equal(syscall(SYS_delete_module, "ptvisor", O_NONBLOCK), -1);
	assert_int_equal(errno, EWOULDBLOCK);
	close(fd);
}

void loads_and_unloads(void **state)
{
	assert_open_file_keeps_module(PTV_VM_DEVICE);
	assert_open_file_keeps_module(PTV_CONTROL_DEVICE);

	for (unsigned int i = 0; i < counts.loads; i++) {
		module_unload("ptvisor");
		module_load("ptvisor");
		assert_guest_runs(PTV_VM_DEVICE);
	}
}

void loads_with_a_cpu_offline(void **state)
{
	second_cpu_set(false);
	module_unload("ptvisor");
	module_load("ptvisor");
	second_cpu_set(true);
	thread_bind(0, SECOND_CPU);
	assert_guest_runs(PTV_VM_DEVICE);
	thread_bind(0, FIRST_CPU | SECOND_CPU);
}

/* KVM loses the base of FS if FS holds an LDT selector, as the witness's does. */
static void assert_guest_runs_on_kvm(void)
{
	unsigned long thread_data;

	if (!in_child())
		return;
	syscall(SYS_arch_prctl, ARCH_GET_FS, &thread_data);
	syscall(SYS_arch_prctl, ARCH_SET_FS, thread_data);
	assert_guest_runs("/dev/kvm");
	_exit(0);
}

static void assert_both_run_guests(void)
{
	assert_guest_runs_on_kvm();
	assert_guest_runs(PTV_VM_DEVICE);
	assert_guest_runs_on_kvm();
}

/* In either order. The system test "beside" does this while guests run. */
void loads_beside_kvm_intel(void **state)
{
	assert_both_run_guests();

	module_unload("kvm_intel");
	assert_guest_runs(PTV_VM_DEVICE);
	module_load("kvm-intel");
	assert_both_run_guests();

	module_unload("ptvisor");
	assert_guest_runs_on_kvm();
	module_load("ptvisor");
	assert_both_run_guests();
}
