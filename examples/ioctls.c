// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs three instructions of a guest on /dev/ptvisor, then prints their events from
 * /dev/ptvisor-trace. It needs only the installed headers:
 *
 *	cc -o ioctls ioctls.c && ptvisor lab -- ./ioctls
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <ptvisor/control.h>
#include <ptvisor/events.h>
#include <ptvisor/record.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define SUBBUF_BYTES 4096
#define SUBBUF_COUNT 2
#define RFLAGS_ALWAYS_SET 2

/* A system call that must not fail. */
#define MUST(call) must(call, #call)

/* Real mode, at address 0. */
static const uint8_t guest_code[] = {
	0xb0, 0x2a, /* mov $42, %al */
	0xe6, 0x80, /* out %al, $0x80 */
	0xf4, /* hlt */
};

static int must(int result, const char *call)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", call);
	return result;
}

static void *map(size_t size, int flags, int fd)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (address == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return address;
}

/* From here to run_guest(), this is a client of KVM like any other. */
static int create_vcpu(int hypervisor)
{
	int vm = MUST(ioctl(hypervisor, KVM_CREATE_VM, 0));
	int vcpu = MUST(ioctl(vm, KVM_CREATE_VCPU, 0));
	uint8_t *ram = map(PAGE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct kvm_userspace_memory_region slot = {
		.memory_size = PAGE_BYTES,
		.userspace_addr = (uintptr_t)ram,
	};
	struct kvm_regs regs = { .rip = 0, .rflags = RFLAGS_ALWAYS_SET };
	struct kvm_sregs sregs;

	memcpy(ram, guest_code, sizeof(guest_code));
	MUST(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &slot));

	MUST(ioctl(vcpu, KVM_GET_SREGS, &sregs));
	sregs.cs.selector = 0;
	sregs.cs.base = 0;
	MUST(ioctl(vcpu, KVM_SET_SREGS, &sregs));
	MUST(ioctl(vcpu, KVM_SET_REGS, &regs));
	return vcpu;
}

static void run_guest(void)
{
	int hypervisor = MUST(open(PTV_VM_DEVICE, O_RDWR));
	int vcpu = create_vcpu(hypervisor);
	int run_bytes = MUST(ioctl(hypervisor, KVM_GET_VCPU_MMAP_SIZE, 0));
	const struct kvm_run *run = map(run_bytes, MAP_SHARED, vcpu);

	do
		MUST(ioctl(vcpu, KVM_RUN, 0));
	while (run->exit_reason == KVM_EXIT_IO);

	if (run->exit_reason != KVM_EXIT_HLT)
		errx(EXIT_FAILURE, "the guest stopped for reason %u", run->exit_reason);
}

static const char *event_name(enum ptv_event event)
{
	switch (event) {
#define NAME_CASE(id, name, detail) \
	case PTV_EVENT_##name:      \
		return #name;
		PTV_EVENTS(NAME_CASE)
	}
	return "unknown";
}

/* Returns where the next record starts. */
static const uint32_t *print_record(const uint32_t *record)
{
	uint32_t head = record[0];
	size_t words = head >> PTV_RECORD_WORDS_SHIFT & PTV_RECORD_WORDS_MASK;
	size_t before_data =
		PTV_RECORD_HEADER_BYTES + (head & PTV_RECORD_TIMED ? PTV_RECORD_TIME_BYTES : 0);
	const uint32_t *data = record + before_data / sizeof(*record);

	printf("%s", event_name(head & PTV_RECORD_ID_MASK));
	for (size_t i = 0; i < words; i++)
		printf(" %#x", data[i]);
	putchar('\n');
	return data + words;
}

/* One read is enough, since it has room for a whole log and the session has stopped. */
static void print_log(int session, uint32_t cpu)
{
	static uint32_t log[SUBBUF_COUNT * SUBBUF_BYTES / sizeof(uint32_t)];
	struct ptv_read request = {
		.source = cpu,
		.output = { .address = (uintptr_t)log, .length = sizeof(log) },
	};

	MUST(ioctl(session, PTV_LOG_READ, &request));
	for (const uint32_t *record = log; record < log + request.output.offset / sizeof(*log);)
		record = print_record(record);
}

int main(void)
{
	int session = MUST(open(PTV_CONTROL_DEVICE, O_RDWR));
	struct ptv_session_config config = {
		.scope = PTV_SCOPE_FAMILY,
		.subbuf_bytes = SUBBUF_BYTES,
		.subbuf_count = SUBBUF_COUNT,
	};
	struct ptv_session_status status;

	/* A session records only the VMs that are created after its start. */
	MUST(ioctl(session, PTV_SESSION_START, &config));
	run_guest();
	MUST(ioctl(session, PTV_SESSION_STOP));

	MUST(ioctl(session, PTV_SESSION_STATUS, &status));
	for (uint32_t cpu = 0; cpu < status.cpus; cpu++)
		print_log(session, cpu);
	return status.lost_records ? EXIT_FAILURE : EXIT_SUCCESS;
}
