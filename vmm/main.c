// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "pt/machine.h"
#include "ptvisor/version.h"
#include "trace/log.h"
#include "vmm/kvm/system_ioctl.h"
#include "vmm/session/control.h"
#include "vmm/vmx/config.h"
#include "vmm/vmx/host_cpu.h"
#include "vmm/vmx/mitigations.h"
#include "vmm/vmx/operation.h"

static int __init ptvisor_init(void)
{
	int err = vmx_configure();

	if (err)
		return err;
	host_cpu_init();
	mitigations_init();
	log_module_init();

	err = vmx_operation_init() ?: machine_init();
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
	vmx_operation_exit();
	log_module_exit();
	mitigations_exit();
	return err;
}

static void __exit ptvisor_exit(void)
{
	misc_deregister(&vm_device);
	misc_deregister(&control_device);
	machine_exit();
	vmx_operation_exit();
	log_module_exit();
	mitigations_exit();
}

module_init(ptvisor_init);
module_exit(ptvisor_exit);

MODULE_DESCRIPTION("A hypervisor that logs a guest's exits and traces its control flow");
MODULE_VERSION(PTV_VERSION);
MODULE_LICENSE("GPL");
