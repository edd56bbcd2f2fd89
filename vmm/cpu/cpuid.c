// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/cpuid.h"

#include "vmm/cpu/skip.h"
#include "vmm/vmx/guest_cr.h"

static noinline struct cpuid_result answer_with_state(struct vcpu *vcpu, u32 leaf, u32 index)
{
	const struct cpuid_state state = { guest_cr4(&vcpu->vmx.vmcs), vcpu->vmx.regs.xcr0,
					   apic_enabled(&vcpu->apic) };

	return cpuid_with_state(&vcpu->cpuid, leaf, index, &state);
}

int cpuid_exit(struct vcpu *vcpu)
{
	u64 *gprs = vcpu->vmx.regs.gprs;
	u32 leaf = gprs[RAX], index = gprs[RCX];
	struct cpuid_result result = cpuid_shows_state(leaf) ?
					     answer_with_state(vcpu, leaf, index) :
					     cpuid_result_of(cpuid_find(&vcpu->cpuid, leaf, index));

	gprs[RAX] = result.eax;
	gprs[RBX] = result.ebx;
	gprs[RCX] = result.ecx;
	gprs[RDX] = result.edx;
	vcpu_log(&vcpu->logs, CPUID, leaf, result.eax, result.ebx, result.ecx, result.edx);
	if (cpuid_has_subleaves(leaf))
		vcpu_log(&vcpu->logs, CPUID_INDEX, index);
	return vcpu_skip(vcpu);
}
