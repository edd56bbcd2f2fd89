/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A section: the time, with interrupts off, in which a CPU holds a vCPU's VMCS and registers and can
 * enter its guest. Nothing of the vCPU stays on the CPU afterwards, but for tagged translations.
 */
#ifndef VMM_VMX_SECTION_H
#define VMM_VMX_SECTION_H

#include "vmm/vmx/vcpu_vmx.h"

/* False, with nothing to end, if VMXON fails. */
bool section_begin(struct vcpu_vmx *vmx);

/* wanted: the fields that are likely to be read before the next section. */
void section_end(struct vcpu_vmx *vmx, enum field_set wanted);

/*
 * Hands the host the NMI or machine check that the last exit consumed, if it did. It follows the
 * section, since such a handler may start a crash kernel, which must not find VMX on.
 */
void section_pass_on_host_event(const struct exit_info *exit);

#endif
