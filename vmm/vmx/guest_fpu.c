// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/vmx/guest_fpu.h"

#include <linux/gfp.h>

#define MXCSR_MASK_WITHOUT_DAZ 0xffbf /* what a mask of 0 stands for */

/* XSAVE writes out the components that the header has in their initial state. */
static void pass_through_cpu(const struct guest_fpu *fpu)
{
	guest_fpu_enter(fpu, fpu->host_xcr0);
	guest_fpu_leave(fpu, fpu->host_xcr0);
}

int guest_fpu_alloc(struct guest_fpu *fpu)
{
	fpu->host_xcr0 = xgetbv(XCR_XFEATURE_ENABLED_MASK);
	fpu->area = (struct xregs_state *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!fpu->area)
		return -ENOMEM;
	fpu->area->i387.mxcsr = MXCSR_DEFAULT;
	pass_through_cpu(fpu);
	return 0;
}

void guest_fpu_free(struct guest_fpu *fpu)
{
	free_page((unsigned long)fpu->area);
}

/* SDM volume 1, "Standard Form of XRSTOR". As on KVM, MXCSR counts only with a component that has it. */
int guest_fpu_set(struct guest_fpu *fpu, const struct xregs_state *area)
{
	const struct xstate_header *header = &area->header;
	const struct fxregs_state *present = &fpu->area->i387;
	bool has_mxcsr = header->xfeatures & (XFEATURE_MASK_FPSSE | XFEATURE_MASK_YMM);
	u32 mxcsr = has_mxcsr ? area->i387.mxcsr : present->mxcsr;

	if ((header->xfeatures & ~host_cpu.xcr0) || header->xcomp_bv ||
	    memchr_inv(header->reserved, 0, sizeof(header->reserved)) ||
	    (mxcsr & ~(present->mxcsr_mask ?: MXCSR_MASK_WITHOUT_DAZ)))
		return -EINVAL;
	memcpy((u8 *)fpu->area, area, sizeof(struct kvm_xsave));
	fpu->area->i387.mxcsr = mxcsr;
	pass_through_cpu(fpu);
	return 0;
}
