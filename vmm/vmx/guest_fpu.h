/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's x87, SSE and AVX registers. The CPU holds them during a section. */
#ifndef VMM_VMX_GUEST_FPU_H
#define VMM_VMX_GUEST_FPU_H

#include <asm/fpu/api.h>
#include <asm/fpu/xcr.h>

#include "vmm/vmx/host_cpu.h"

struct guest_fpu {
	/* A page in XSAVE's standard format, which is that of struct kvm_xsave. XRSTOR accepts it. */
	struct xregs_state *area;
	u64 host_xcr0;
};

/* In the state after reset. -ENOMEM. The second must follow any result. */
int guest_fpu_alloc(struct guest_fpu *fpu);
void guest_fpu_free(struct guest_fpu *fpu);

/* From a page. -EINVAL, with no change, for one that XRSTOR would refuse. */
int guest_fpu_set(struct guest_fpu *fpu, const struct xregs_state *area);

/* The guest's XCR0 may lack a component that holds values, so the state moves under the host's. */
static __always_inline void guest_fpu_enter(const struct guest_fpu *fpu, u64 xcr0)
{
	kernel_fpu_begin_mask(0);
	asm volatile("xrstor64 (%0)"
		     :
		     : "r"(fpu->area), "a"((u32)host_cpu.xcr0), "d"(0)
		     : "memory");
	if (xcr0 != fpu->host_xcr0)
		xsetbv(XCR_XFEATURE_ENABLED_MASK, xcr0);
}

static __always_inline void guest_fpu_leave(const struct guest_fpu *fpu, u64 xcr0)
{
	if (xcr0 != fpu->host_xcr0)
		xsetbv(XCR_XFEATURE_ENABLED_MASK, fpu->host_xcr0);
	asm volatile("xsave64 (%0)" : : "r"(fpu->area), "a"((u32)host_cpu.xcr0), "d"(0) : "memory");
	kernel_fpu_end();
}

#endif
