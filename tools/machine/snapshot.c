// SPDX-License-Identifier: GPL-2.0-only
#include "machine/snapshot.h"

#include <fcntl.h>
#include <ptvisor/control.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "machine/cpuid.h"

static const char *ending_of(const struct machine *machine)
{
	const struct kvm_run *run = machine->vm->cpus[machine->last_vcpu].run;

	if (machine->outcome == OUTCOME_HUNG)
		return "stopped";
	if (machine->board.power.request == POWER_RESET)
		return "reset";
	if (run->exit_reason == KVM_EXIT_SHUTDOWN)
		return "triple-fault";
	return run->exit_reason == KVM_EXIT_INTERNAL_ERROR ? "stuck" : "other";
}

static json_t *describe_cpuid(void)
{
	struct cpuid_table table = { .count = CPUID_MAX_ENTRIES };
	int device = open(PTV_VM_DEVICE, O_RDWR | O_CLOEXEC);
	json_t *leaves;
	int result;

	if (device < 0)
		return NULL;
	result = ioctl(device, KVM_GET_SUPPORTED_CPUID, &table);
	close(device);
	if (result < 0)
		return NULL;
	leaves = json_object();
	for (const struct kvm_cpuid_entry2 *leaf = table.entries;
	     leaf < table.entries + table.count; leaf++) {
		char key[16];

		snprintf(key, sizeof(key), "0x%x", leaf->function);
		if (!leaf->index)
			json_object_set_new(leaves, key,
					    json_pack("[IIII]", (json_int_t)leaf->eax,
						      (json_int_t)leaf->ebx, (json_int_t)leaf->ecx,
						      (json_int_t)leaf->edx));
	}
	return leaves;
}

static json_t *describe_cpu(const struct vm_cpu *cpu)
{
	const char *activity = "unstarted";
	struct kvm_lapic_state apic;
	struct kvm_mp_state state;
	json_t *registers;

	if (ioctl(cpu->fd, KVM_GET_MP_STATE, &state) < 0 ||
	    ioctl(cpu->fd, KVM_GET_LAPIC, &apic) < 0)
		return NULL;
	if (state.mp_state == KVM_MP_STATE_RUNNABLE)
		activity = "running";
	else if (state.mp_state == KVM_MP_STATE_HALTED)
		activity = "halted";
	registers = json_array();
	for (size_t offset = 0; offset < sizeof(apic.regs); offset += APIC_REGISTER_STEP) {
		uint32_t value;

		memcpy(&value, apic.regs + offset, sizeof(value));
		json_array_append_new(registers, json_integer(value));
	}
	return json_pack("{ss so}", "activity", activity, "apic", registers);
}

static json_t *describe_pic(const struct pic *pic)
{
	const struct pic_chip *master = &pic->master, *slave = &pic->slave;

	return json_pack("{si si s[ii]}", "masked", slave->mask << 8 | master->mask, "in_service",
			 slave->in_service << 8 | master->in_service, "vectors",
			 master->vector_base, slave->vector_base);
}

json_t *machine_snapshot(const struct machine *machine)
{
	const struct board *board = &machine->board;
	uint64_t time = machine->power_on + board->now;
	uint64_t pit_period = board->pit.channels[0].period * NS_PER_SECOND / PIT_HZ;
	json_t *vcpus = json_array();

	for (unsigned int i = 0; i < machine->vm->cpu_count; i++) {
		if (json_array_append_new(vcpus, describe_cpu(&machine->vm->cpus[i]))) {
			json_decref(vcpus);
			return NULL;
		}
	}
	return json_pack("{ss si sI so so so si sb sI}", "ending", ending_of(machine), "ended_by",
			 machine->last_vcpu, "time", (json_int_t)time, "vcpus", vcpus, "cpuid",
			 describe_cpuid(), "pic", describe_pic(&board->pic), "ioapic_unmasked",
			 ioapic_unmasked_pins(&board->ioapic), "pit_running",
			 board->pit.deadline != BOARD_NEVER, "pit_period", (json_int_t)pit_period);
}
