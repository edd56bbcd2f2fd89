/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Holds a session's first triple fault until its reader has seen it. A client such as QEMU would
 * otherwise reset the guest, and with it the evidence.
 */
#ifndef VMM_SESSION_CRASH_H
#define VMM_SESSION_CRASH_H

#include <linux/completion.h>
#include <ptvisor/control.h>

struct session;
struct vcpu;

/* Under the session's lock. */
struct crash_catcher {
	bool armed;
	struct ptv_crash *held; /* the waiting vCPU's, as is the next */
	struct pid *process;
	struct completion released;
};

/* Before KVM_RUN returns KVM_EXIT_SHUTDOWN. It may sleep. */
void crash_hold(struct vcpu *vcpu);

/* With the session's lock held. */
void crash_release(struct crash_catcher *catcher);

/* The PTV_CRASH_* ioctls. */
int crash_ioctl(struct session *session, unsigned int command, void __user *user);

#endif
