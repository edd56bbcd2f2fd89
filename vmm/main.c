// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "pt/machine.h"
#include "ptvisor/version.h"
#include "trace/log.h"
#include "vmm/kvm/system_ioctl.h"
#include "vmm/session/control.h"
#include "vmm/vmx/host_cpu.h"
#include "vmm/vmx/vmx.h"

static int refuse_kvm(struct notifier_block *notifier, unsigned long state, void *data)
{
	const struct module *module = data;

	if (state != MODULE_STATE_COMING || strcmp(module->name, "kvm_intel"))
		return NOTIFY_DONE;
	pr_err("kvm_intel cannot load beside ptvisor; unload ptvisor with 'rmmod ptvisor'\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block module_notifier = { .notifier_call = refuse_kvm };

/*
 * The kernel has one slot for the callback that ends VMX operation in a crash, and warns of a
 * second taker. So kvm_intel must stay away even while it runs no guest.
 */
static int claim_vmx(void)
{
	int err = -EBUSY;

	register_module_notifier(&module_notifier);
	/* kvm_intel settles this when it loads, and resets it when it goes. */
	if (l1tf_vmx_mitigation == VMENTER_L1D_FLUSH_AUTO)
		err = vmx_init();
	else
		pr_err("kvm_intel is loaded; unload it with 'modprobe -r kvm_intel'\n");
	if (err)
		unregister_module_notifier(&module_notifier);
	return err;
}

static void release_vmx(void)
{
	vmx_exit();
	unregister_module_notifier(&module_notifier);
}

static int __init ptvisor_init(void)
{
	int err = claim_vmx();

	if (err)
		return err;
	host_cpu_init();
	preempt_notifier_inc();
	log_module_init();

	err = machine_init();
	if (err)
		goto undo_core;
	err = misc_register(&control_device);
	if (err)
		goto undo_machine;
	err = misc_register(&vm_device);
	if (err)
		goto undo_control;
	return 0;

undo_control:
	misc_deregister(&control_device);
undo_machine:
	machine_exit();
undo_core:
	log_module_exit();
	preempt_notifier_dec();
	release_vmx();
	return err;
}

static void __exit ptvisor_exit(void)
{
	misc_deregister(&vm_device);
	misc_deregister(&control_device);
	machine_exit();
	log_module_exit();
	preempt_notifier_dec();
	release_vmx();
}

module_init(ptvisor_init);
module_exit(ptvisor_exit);

MODULE_DESCRIPTION("A hypervisor that logs a guest's exits and traces its control flow");
MODULE_VERSION(PTV_VERSION);
MODULE_LICENSE("GPL");
