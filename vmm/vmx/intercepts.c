// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/intercepts.h"

#include "ptvisor/control.h"
#include "vmm/vmx/guest_cr.h"

u32 intercepted_exceptions(const struct intercepts *intercepts)
{
	return intercepts->logged & PTV_INTERCEPT_FAULTS ?
		       U32_MAX :
		       ALWAYS_INTERCEPTED | intercepts->exceptions;
}

void intercepts_apply(const struct intercepts *intercepts, struct vmcs_controls *controls)
{
	bool all_cr = intercepts->logged & PTV_INTERCEPT_CR;
	bool tagged = controls->vpid && !intercepts->untagged;

	vmwrite(EXCEPTION_BITMAP, intercepted_exceptions(intercepts));
	vmwrite(SECONDARY_VM_EXEC_CONTROL,
		vmx_config.secondary | (tagged ? SECONDARY_EXEC_ENABLE_VPID : 0));
	vmcs_set_primary(controls, CPU_BASED_CR3_STORE_EXITING, all_cr);
	vmcs_set_primary(controls, CPU_BASED_CR3_LOAD_EXITING, all_cr || intercepts->paging);
	vmcs_set_primary(controls, CPU_BASED_INVLPG_EXITING, intercepts->invlpg);

	vmwrite(CR0_READ_SHADOW, guest_cr0());
	vmwrite(CR4_READ_SHADOW, guest_cr4());
	vmwrite(CR0_GUEST_HOST_MASK, all_cr ? ~0ULL : ~CR0_GUEST_OWNED);
	vmwrite(CR4_GUEST_HOST_MASK,
		all_cr ? ~0ULL : ~CR4_GUEST_OWNED | (intercepts->paging ? X86_CR4_PGE : 0));
	vmx_flush_vpid(controls->vpid);
}
