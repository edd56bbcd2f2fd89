// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/session/vcpu_log.h"

#include "vmm/session/session.h"
#include "vmm/cpu/vcpu.h"

void vcpu_log_init(struct vcpu *vcpu)
{
	vcpu->logs.own = (struct log_writer){ .origin = { vcpu->vm->pid, vcpu->id }, .cpu = -1 };
	vcpu->logs.machine = vcpu->logs.own;
}

/* One reservation cannot serve two logs. */
void vcpu_log_begin(struct vcpu *vcpu)
{
	const struct session *own = vcpu->vm->session;
	const struct session *machine = rcu_dereference_sched(machine_session);
	struct vcpu_logs *logs = &vcpu->logs;

	logs->in_loop = true;
	if (own && !machine)
		log_reserve(&logs->reservation, own->log, &logs->own);
	else if (machine && !own)
		log_reserve(&logs->reservation, machine->log, &logs->machine);
}

void vcpu_log_end(struct vcpu *vcpu)
{
	vcpu->logs.in_loop = false;
	log_commit(&vcpu->logs.reservation);
}

int vcpu_log_wait(struct vcpu *vcpu)
{
	return vcpu->logs.own.must_wait ? log_wait(vcpu->vm->session->log, &vcpu->logs.own) : 0;
}

void vcpu_log_slowly(struct vcpu_logs *logs, u32 head, u64 first, u64 second, u32 last)
{
	const u32 data[PTV_RECORD_WRITTEN_WORDS] = { LOG_64(first), LOG_64(second), last };
	struct vcpu *vcpu = container_of(logs, struct vcpu, logs);
	const struct session *own = vcpu->vm->session, *machine;

	rcu_read_lock_sched();
	log_commit(&logs->reservation);
	if (own)
		log_write(own->log, &logs->own, head, data);
	if (logs->own.must_wait)
		WRITE_ONCE(vcpu->kicked, true); /* which ends the guest loop */
	machine = rcu_dereference_sched(machine_session);
	if (machine)
		log_write(machine->log, &logs->machine, head, data);
	if (logs->in_loop)
		vcpu_log_begin(vcpu);
	rcu_read_unlock_sched();
}
