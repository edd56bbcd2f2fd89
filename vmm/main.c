// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "pt/machine.h"
#include "trace/log.h"
#include "vmm/devices.h"
#include "vmm/vmx.h"

static int __init ptvisor_init(void)
{
	int err = vmx_init();

	if (err)
		return err;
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
	vmx_exit();
	return err;
}

static void __exit ptvisor_exit(void)
{
	misc_deregister(&vm_device);
	misc_deregister(&control_device);
	machine_exit();
	log_module_exit();
	preempt_notifier_dec();
	vmx_exit();
}

module_init(ptvisor_init);
module_exit(ptvisor_exit);

MODULE_DESCRIPTION("A hypervisor that logs a guest's exits and traces its control flow");
MODULE_LICENSE("GPL");
