// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/crash_catch.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "common/set.h"
#include "recorder/control.h"
#include "recorder/describe.h"
#include "recording/saved_memory.h"

static int compare_ranges(const void *a, const void *b)
{
	const struct ram_range *first = a, *second = b;

	return compare_numbers(first->address, second->address);
}

static int save_slots(const struct ptv_crash *crash, const struct folder *folder)
{
	struct ram_range ranges[PTV_CRASH_SLOTS];

	for (size_t i = 0; i < PTV_CRASH_SLOTS; i++) {
		const struct kvm_userspace_memory_region *slot = &crash->slots[i];

		ranges[i] = (struct ram_range){ slot->guest_phys_addr, slot->memory_size,
						(const uint8_t *)(uintptr_t)slot->userspace_addr };
	}
	qsort(ranges, PTV_CRASH_SLOTS, sizeof(*ranges), compare_ranges);
	return saved_memory_write(folder, (pid_t)crash->pid, ranges, PTV_CRASH_SLOTS);
}

json_t *crash_catch(int control, const struct folder *folder)
{
	struct ptv_crash crash;

	if (ioctl(control, PTV_CRASH_GET, &crash) < 0)
		return NULL;

	/* The registers are worth having even if the memory cannot be read. */
	save_slots(&crash, folder);
	CONTROL_CALL(control, PTV_CRASH_RELEASE, NULL);
	return json_pack("{ss s[o]}", "final_moment", "first-triple-fault", "final_state",
			 describe_vcpu(crash.vcpu, &crash.regs, &crash.sregs));
}
