// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/session/vcpu_log.h"

void vcpu_log_init(struct vcpu_logs *logs, struct session *session, struct log_origin origin,
		   bool *kicked)
{
	logs->session = session;
	logs->kicked = kicked;
	logs->own = logs->machine = (struct log_writer){ .origin = origin, .cpu = -1 };
}

/* One reservation cannot serve two logs. */
void vcpu_log_begin(struct vcpu_logs *logs)
{
	const struct session *own = logs->session;
	const struct session *machine = rcu_dereference_sched(machine_session);

	logs->in_loop = true;
	if (own && !machine)
		log_reserve(&logs->reservation, own->log, &logs->own);
	else if (machine && !own)
		log_reserve(&logs->reservation, machine->log, &logs->machine);
}

void vcpu_log_end(struct vcpu_logs *logs)
{
	logs->in_loop = false;
	log_commit(&logs->reservation);
}

int vcpu_log_wait(struct vcpu_logs *logs)
{
	return logs->own.must_wait ? log_wait(logs->session->log, &logs->own) : 0;
}

void vcpu_log_slowly(struct vcpu_logs *logs, u32 head, u64 first, u64 second, u32 last)
{
	const u32 data[PTV_RECORD_WRITTEN_WORDS] = { LOG_64(first), LOG_64(second), last };
	const struct session *own = logs->session, *machine;

	rcu_read_lock_sched();
	log_commit(&logs->reservation);
	if (own)
		log_write(own->log, &logs->own, head, data);
	if (logs->own.must_wait)
		WRITE_ONCE(*logs->kicked, true);
	machine = rcu_dereference_sched(machine_session);
	if (machine)
		log_write(machine->log, &logs->machine, head, data);
	if (logs->in_loop)
		vcpu_log_begin(logs);
	rcu_read_unlock_sched();
}
