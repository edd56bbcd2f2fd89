// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/cpuid.h"

#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/fpu/xcr.h>
#include <asm/fpu/xstate.h>

#include "vmm/cpu/cr.h"
#include "vmm/cpu/vcpu.h"

#define MAX_ENTRIES 256
#define LEAF_CACHES 4
#define LEAF_POWER 6
#define LEAF_FEATURES 7
#define LEAF_TOPOLOGY 0xb
#define LEAF_XSAVE 0xd
#define LAST_BASIC 0x16U
#define EXTENDED 0x80000000
#define LAST_EXTENDED 0x80000008
#define MAX_CACHES 8
#define ALWAYS_RUNNING_APIC_TIMER BIT(2)
#define INVARIANT_TSC BIT(8)

#define F(name) BIT(X86_FEATURE_##name % 32)

/*
 * Features are named one by one, so that one which needs work here is never passed on unseen. VME
 * and RTM are left out for the stepper's sake; protection keys, XSAVES and AMX for their state.
 */
#define LEAF_1_EDX                                                                                 \
	(F(FPU) | F(DE) | F(PSE) | F(TSC) | F(MSR) | F(PAE) | F(MCE) | F(CX8) | F(APIC) | F(SEP) | \
	 F(MTRR) | F(PGE) | F(MCA) | F(CMOV) | F(PAT) | F(CLFLUSH) | F(MMX) | F(FXSR) | F(XMM) |   \
	 F(XMM2))
#define LEAF_1_ECX                                                                                \
	(F(XMM3) | F(PCLMULQDQ) | F(SSSE3) | F(FMA) | F(CX16) | F(PCID) | F(XMM4_1) | F(XMM4_2) | \
	 F(MOVBE) | F(POPCNT) | F(AES) | F(XSAVE) | F(AVX) | F(F16C) | F(RDRAND))
#define LEAF_1_ECX_EMULATED (F(X2APIC) | F(TSC_DEADLINE_TIMER) | F(HYPERVISOR))
#define LEAF_7_EBX                                                                                 \
	(F(FSGSBASE) | F(BMI1) | F(AVX2) | F(SMEP) | F(BMI2) | F(ERMS) | F(INVPCID) | F(AVX512F) | \
	 F(AVX512DQ) | F(RDSEED) | F(ADX) | F(SMAP) | F(CLFLUSHOPT) | F(CLWB) | F(AVX512CD) |      \
	 F(SHA_NI) | F(AVX512BW) | F(AVX512VL))
#define LEAF_7_ECX (F(UMIP) | F(GFNI) | F(VAES) | F(VPCLMULQDQ))
#define EXTENDED_1_ECX (F(LAHF_LM) | F(ABM) | F(3DNOWPREFETCH))
#define EXTENDED_1_EDX (F(SYSCALL) | F(NX) | F(GBPAGES) | F(RDTSCP) | F(LM))

#define XCR0_OFFERED (XFEATURE_MASK_FPSSE | XFEATURE_MASK_YMM | XFEATURE_MASK_AVX512)

#define CR4_ALWAYS                                                                          \
	(X86_CR4_TSD | X86_CR4_DE | X86_CR4_PSE | X86_CR4_PAE | X86_CR4_MCE | X86_CR4_PGE | \
	 X86_CR4_PCE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT)

u64 cpuid_supported_xcr0(void)
{
	return xgetbv(XCR_XFEATURE_ENABLED_MASK) & XCR0_OFFERED;
}

bool cpuid_xcr0_valid(const struct guest_cpuid *cpuid, u64 xcr0)
{
	u64 avx512 = xcr0 & XFEATURE_MASK_AVX512;

	if ((xcr0 & ~cpuid->xcr0_allowed) || !(xcr0 & XFEATURE_MASK_FP))
		return false;
	if ((xcr0 & XFEATURE_MASK_YMM) && !(xcr0 & XFEATURE_MASK_SSE))
		return false;
	return !avx512 || (avx512 == XFEATURE_MASK_AVX512 && (xcr0 & XFEATURE_MASK_YMM));
}

static bool has_subleaves(u32 leaf)
{
	return leaf == LEAF_CACHES || leaf == LEAF_FEATURES || leaf == LEAF_TOPOLOGY ||
	       leaf == LEAF_XSAVE || leaf == PT_CPUID_LEAF;
}

static u32 host_word(enum cpuid_leafs word, u32 offered)
{
	return boot_cpu_data.x86_capability[word] & offered;
}

static void keep(struct kvm_cpuid_entry2 *entry, u32 eax, u32 ebx, u32 ecx, u32 edx)
{
	entry->eax = eax;
	entry->ebx = ebx;
	entry->ecx = ecx;
	entry->edx = edx;
}

static void filter_xsave(struct kvm_cpuid_entry2 *entry)
{
	u64 xcr0 = cpuid_supported_xcr0();
	u32 size = FXSAVE_SIZE + XSAVE_HDR_SIZE;

	if (entry->index == 1)
		keep(entry, host_word(CPUID_D_1_EAX, F(XSAVEOPT)), 0, 0, 0);
	if (entry->index)
		return;
	for (u32 component = XFEATURE_YMM; xcr0 >> component; component++) {
		u32 length, offset, unused;

		cpuid_count(LEAF_XSAVE, component, &length, &offset, &unused, &unused);
		if (xcr0 & BIT(component))
			size = max(size, offset + length);
	}
	keep(entry, xcr0, size, size, 0);
}

static void filter(struct kvm_cpuid_entry2 *e)
{
	u32 invpcid = vmx_config.secondary & SECONDARY_EXEC_ENABLE_INVPCID ? 0 : F(INVPCID);
	u32 rdtscp = vmx_config.secondary & SECONDARY_EXEC_ENABLE_RDTSCP ? 0 : F(RDTSCP);

	switch (e->function) {
	case 0:
		e->eax = LAST_BASIC;
		break;
	case 1:
		keep(e, e->eax, (u16)e->ebx,
		     host_word(CPUID_1_ECX, LEAF_1_ECX) | LEAF_1_ECX_EMULATED,
		     host_word(CPUID_1_EDX, LEAF_1_EDX));
		break;
	case 2:
	case LEAF_CACHES:
	case EXTENDED + 2 ... EXTENDED + 6:
		break;
	case LEAF_POWER:
		keep(e, ALWAYS_RUNNING_APIC_TIMER, 0, 0, 0);
		break;
	case LEAF_FEATURES:
		keep(e, 0, host_word(CPUID_7_0_EBX, LEAF_7_EBX & ~invpcid) | F(INTEL_PT),
		     host_word(CPUID_7_ECX, LEAF_7_ECX), 0);
		break;
	case PT_CPUID_LEAF:
		guest_pt_describe(e);
		break;
	case LEAF_XSAVE:
		filter_xsave(e);
		break;
	case EXTENDED:
		keep(e, LAST_EXTENDED, 0, 0, 0);
		break;
	case EXTENDED + 1:
		keep(e, 0, 0, host_word(CPUID_8000_0001_ECX, EXTENDED_1_ECX),
		     host_word(CPUID_8000_0001_EDX, EXTENDED_1_EDX & ~rdtscp));
		break;
	case EXTENDED + 7:
		keep(e, 0, 0, 0, e->edx & INVARIANT_TSC);
		break;
	case LAST_EXTENDED:
		keep(e, 48 << 8 | boot_cpu_data.x86_phys_bits, 0, 0, 0);
		break;
	default:
		keep(e, 0, 0, 0, 0);
	}
}

static bool subleaf_offered(u32 leaf, u32 index)
{
	if (leaf == LEAF_CACHES)
		return true;
	return !index || (leaf == PT_CPUID_LEAF && index == 1) ||
	       (leaf == LEAF_XSAVE && (cpuid_supported_xcr0() & BIT(index)));
}

/* Appends a leaf's entries to the caller's table. Returns the new count, or a negative errno. */
static int put_leaf(struct kvm_cpuid2 __user *user, u32 room, int count, u32 leaf)
{
	for (u32 index = 0; count >= 0 && index < MAX_CACHES; index++) {
		struct kvm_cpuid_entry2 entry = { .function = leaf, .index = index };

		if (!subleaf_offered(leaf, index))
			continue;
		if (has_subleaves(leaf))
			entry.flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX;
		cpuid_count(leaf, index, &entry.eax, &entry.ebx, &entry.ecx, &entry.edx);
		filter(&entry);
		if ((u32)count == room)
			return -E2BIG;
		if (copy_to_user(&user->entries[count++], &entry, sizeof(entry)))
			return -EFAULT;
	}
	return count;
}

int cpuid_get_supported(struct kvm_cpuid2 __user *user)
{
	int count = 0;
	u32 room;

	if (get_user(room, &user->nent))
		return -EFAULT;
	for (u32 leaf = 0; leaf <= LAST_BASIC; leaf++)
		count = put_leaf(user, room, count, leaf);
	for (u32 leaf = EXTENDED; leaf <= LAST_EXTENDED; leaf++)
		count = put_leaf(user, room, count, leaf);
	return count < 0 ? count : put_user(count, &user->nent);
}

static const struct kvm_cpuid_entry2 no_entry;

static const struct kvm_cpuid_entry2 *find(const struct guest_cpuid *cpuid, u32 leaf, u32 index)
{
	for (const struct kvm_cpuid_entry2 *entry = cpuid->entries;
	     entry < cpuid->entries + cpuid->count; entry++)
		if (entry->function == leaf &&
		    (entry->index == index || !(entry->flags & KVM_CPUID_FLAG_SIGNIFCANT_INDEX)))
			return entry;
	return &no_entry;
}

static void derive_pt(struct guest_cpuid *cpuid)
{
	const struct kvm_cpuid_entry2 *features = find(cpuid, PT_CPUID_LEAF, 0);
	const struct kvm_cpuid_entry2 *limits = find(cpuid, PT_CPUID_LEAF, 1);

	cpuid->pt = rtit_caps_from_cpuid(features->ebx, features->ecx, limits->eax, limits->ebx,
					 cpuid->phys_bits);
	cpuid->pt.present = find(cpuid, LEAF_FEATURES, 0)->ebx & F(INTEL_PT);
}

static void derive(struct guest_cpuid *cpuid)
{
	const struct kvm_cpuid_entry2 *basic = find(cpuid, 1, 0);
	const struct kvm_cpuid_entry2 *more = find(cpuid, LEAF_FEATURES, 0);
	u64 cr4 = CR4_ALWAYS | (basic->ecx & F(PCID) ? X86_CR4_PCIDE : 0) |
		  (basic->ecx & F(XSAVE) ? X86_CR4_OSXSAVE : 0) |
		  (more->ebx & F(FSGSBASE) ? X86_CR4_FSGSBASE : 0) |
		  (more->ebx & F(SMEP) ? X86_CR4_SMEP : 0) |
		  (more->ebx & F(SMAP) ? X86_CR4_SMAP : 0) |
		  (more->ecx & F(UMIP) ? X86_CR4_UMIP : 0);

	cpuid->cr4_allowed = cr4 & vmx_config.cr4_possible;
	cpuid->xcr0_allowed =
		(find(cpuid, LEAF_XSAVE, 0)->eax & cpuid_supported_xcr0()) | XFEATURE_MASK_FP;
	cpuid->x2apic = basic->ecx & F(X2APIC);
	cpuid->tsc_deadline = basic->ecx & F(TSC_DEADLINE_TIMER);
	cpuid->phys_bits = clamp_t(u8, find(cpuid, LAST_EXTENDED, 0)->eax, 36, 52);
	derive_pt(cpuid);
}

void cpuid_init(struct guest_cpuid *cpuid)
{
	derive(cpuid);
}

void cpuid_free(struct guest_cpuid *cpuid)
{
	kvfree(cpuid->entries);
}

int cpuid_set_table(struct guest_cpuid *cpuid, struct kvm_cpuid2 __user *user)
{
	struct kvm_cpuid_entry2 *entries;
	u32 count;

	if (get_user(count, &user->nent))
		return -EFAULT;
	if (count > MAX_ENTRIES)
		return -E2BIG;
	entries = vmemdup_user(user->entries, count * sizeof(*entries));
	if (IS_ERR(entries))
		return PTR_ERR_OR_ZERO(entries);

	cpuid_free(cpuid);
	cpuid->entries = entries;
	cpuid->count = count;
	derive(cpuid);
	return 0;
}

static u32 xsave_size(const struct vcpu *vcpu)
{
	u32 size = FXSAVE_SIZE + XSAVE_HDR_SIZE;

	for (u32 component = XFEATURE_YMM; vcpu->xcr0 >> component; component++) {
		const struct kvm_cpuid_entry2 *entry = find(&vcpu->cpuid, LEAF_XSAVE, component);

		if (vcpu->xcr0 & BIT(component))
			size = max(size, entry->ebx + entry->eax);
	}
	return size;
}

int cpuid_exit(struct vcpu *vcpu)
{
	u32 leaf = vcpu->gprs[RAX], index = vcpu->gprs[RCX];
	const struct kvm_cpuid_entry2 *entry = find(&vcpu->cpuid, leaf, index);
	u32 eax = entry->eax, ebx = entry->ebx, ecx = entry->ecx, edx = entry->edx;

	/* A few bits show the CPU's state. */
	if (leaf == 1) {
		ecx = (ecx & ~F(OSXSAVE)) | (guest_cr4() & X86_CR4_OSXSAVE ? F(OSXSAVE) : 0);
		if (!apic_enabled(&vcpu->apic))
			edx &= ~F(APIC);
	} else if (leaf == LEAF_XSAVE && !index && entry != &no_entry) {
		ebx = xsave_size(vcpu);
	}

	vcpu->gprs[RAX] = eax;
	vcpu->gprs[RBX] = ebx;
	vcpu->gprs[RCX] = ecx;
	vcpu->gprs[RDX] = edx;
	vcpu_log(vcpu, CPUID, leaf, eax, ebx, ecx, edx);
	if (has_subleaves(leaf))
		vcpu_log(vcpu, CPUID_INDEX, index);
	return vcpu_skip(vcpu);
}
