// SPDX-License-Identifier: GPL-2.0-only
/* Fails the first allocation, then the second, and so on, until a whole run has none left. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "alloc_failer/alloc_failer.h"
#include "guests/runtime/layout.h"
#include "modules.h"
#include "survival.h"
#include "system/vm.h"
#include "tracing.h"

#define RESET_PAGE 0xfffff000
#define RESET_OFFSET 0xff0
#define MAX_FILES 4

/* Fewer would mean that the probes miss an allocator. */
#define MIN_SET_UP_REFUSALS 20

struct files {
	int fds[MAX_FILES];
	size_t count;
};

static int open_failer(void)
{
	int error = module_try_load(FAILER_NAME);

	assert_true(!error || error == EEXIST);
	return open("/dev/" FAILER_NAME, O_RDWR);
}

static bool keep(struct files *files, int fd)
{
	if (fd >= 0)
		files->fds[files->count++] = fd;
	return fd >= 0;
}

static int newest(const struct files *files)
{
	return files->fds[files->count - 1];
}

/* From nothing to a traced guest's first instruction. False, with errno, at the first failure. */
static bool set_up_and_run(struct files *files, const uint8_t *page)
{
	struct kvm_userspace_memory_region slot = { 0, 0, RESET_PAGE, PAGE_BYTES, (uintptr_t)page };
	struct cpuid_table cpuid = { .head.nent = 1 };
	struct ptv_flow_config flow = small_flow;
	struct kvm_regs regs;

	return keep(files, open(PTV_CONTROL_DEVICE, O_RDWR)) &&
	       !ioctl(newest(files), PTV_FLOW_SETUP, &flow) &&
	       !ioctl(newest(files), PTV_SESSION_START, &small_session) &&
	       keep(files, open(PTV_VM_DEVICE, O_RDWR)) &&
	       keep(files, ioctl(newest(files), KVM_CREATE_VM, 0)) &&
	       !ioctl(newest(files), KVM_SET_USER_MEMORY_REGION, &slot) &&
	       keep(files, ioctl(newest(files), KVM_CREATE_VCPU, 0)) &&
	       !ioctl(newest(files), KVM_SET_CPUID2, &cpuid) && !ioctl(newest(files), KVM_RUN, 0) &&
	       !ioctl(newest(files), KVM_GET_REGS, &regs) &&
	       regs.rip % PAGE_BYTES == RESET_OFFSET + 1;
}

void allocations_fail_in_set_up(void **state)
{
	static uint8_t page[PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
	int failer = open_failer();
	unsigned long which = 0, refusals = 0;
	bool failed;

	page[RESET_OFFSET] = OPCODE_HLT;
	do {
		struct files files = {};
		int error;

		ioctl(failer, FAILER_COUNT_FROM_NOW, ++which);
		errno = EPROTO;
		error = set_up_and_run(&files, page) ? 0 : errno;
		failed = !ioctl(failer, FAILER_COUNT_FROM_NOW, 0);
		if (error)
			assert_int_equal(error, failed ? ENOMEM : 0);
		refusals += error != 0;
		while (files.count)
			close(files.fds[--files.count]);
	} while (failed);
	close(failer);

	print_message("%lu allocations failed in turn, and %lu of them gave ENOMEM\n", which - 1,
		      refusals);
	assert_true(refusals >= MIN_SET_UP_REFUSALS);
}

void allocations_fail_in_loading(void **state)
{
	int failer = open_failer();
	unsigned long tries = 0, refusals = 0;
	bool failed;

	module_unload("ptvisor");
	do {
		int error;

		ioctl(failer, FAILER_COUNT_FROM_MODULE_INIT,
		      1 + tries++ * counts.load_failure_stride);
		error = module_try_load("ptvisor");
		failed = !ioctl(failer, FAILER_COUNT_FROM_NOW, 0);
		if (error)
			assert_int_equal(error, failed ? ENOMEM : 0);
		else if (failed)
			module_unload("ptvisor");
		refusals += error != 0;
	} while (failed);
	close(failer);

	print_message("%lu allocations failed in turn, and %lu of them gave ENOMEM\n", tries - 1,
		      refusals);
	assert_true(refusals > 0);
	assert_guest_runs(PTV_VM_DEVICE);
}
