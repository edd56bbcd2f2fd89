// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/session/crash.h"

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "vmm/session/session.h"
#include "vmm/kvm/vcpu_state.h"
#include "vmm/cpu/vcpu.h"

static struct ptv_crash *describe(struct vcpu *vcpu)
{
	struct ptv_crash *crash = kzalloc(sizeof(*crash), GFP_KERNEL_ACCOUNT);
	struct guest_memory *memory = &vcpu->vm->memory;

	if (!crash)
		return NULL;
	crash->vcpu = vcpu->id;
	state_get(vcpu, &crash->regs, &crash->sregs);

	BUILD_BUG_ON(MEMORY_SLOTS > PTV_CRASH_SLOTS);
	down_read(&memory->lock);
	memcpy(crash->slots, memory->slots, sizeof(memory->slots));
	up_read(&memory->lock);
	return crash;
}

void crash_hold(struct vcpu *vcpu)
{
	struct session *session = vcpu->vm->session;
	struct crash_catcher *catcher;
	struct ptv_crash *crash;
	bool caught;

	if (!session || !READ_ONCE(session->catcher.armed))
		return;
	catcher = &session->catcher;
	crash = describe(vcpu);

	mutex_lock(&session->lock);
	caught = crash && catcher->armed;
	if (caught) {
		WRITE_ONCE(catcher->armed, false);
		catcher->held = crash;
		catcher->process = task_tgid(current);
	}
	mutex_unlock(&session->lock);

	if (caught) {
		wake_up(&session->reader);
		wait_for_completion_killable(&catcher->released);
		mutex_lock(&session->lock);
		catcher->held = NULL;
		mutex_unlock(&session->lock);
	}
	kfree(crash);
}

void crash_release(struct crash_catcher *catcher)
{
	WRITE_ONCE(catcher->armed, false);
	catcher->held = NULL;
	complete_all(&catcher->released);
}

static int crash_get(struct crash_catcher *catcher, struct ptv_crash __user *user)
{
	if (!catcher->held)
		return -ENOENT;
	catcher->held->pid = pid_vnr(catcher->process);
	return copy_to_user(user, catcher->held, sizeof(*user)) ? -EFAULT : 0;
}

int crash_ioctl(struct session *session, unsigned int command, void __user *user)
{
	struct crash_catcher *catcher = &session->catcher;
	int err = 0;

	if (mutex_lock_killable(&session->lock))
		return -EINTR;
	if (command == PTV_CRASH_GET)
		err = crash_get(catcher, user);
	else if (command == PTV_CRASH_RELEASE)
		crash_release(catcher);
	else if (session->log || completion_done(&catcher->released))
		err = -EBUSY;
	else
		WRITE_ONCE(catcher->armed, true);
	mutex_unlock(&session->lock);
	return err;
}
