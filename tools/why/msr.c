// SPDX-License-Identifier: GPL-2.0-only
/* Refused MSR accesses: those that every CPU refuses, and those that only ptvisor may. */
#include <inttypes.h>

#include "names/cpu.h"
#include "why/fault_check.h"

enum msr {
	MSR_PLATFORM_ID = 0x17,
	MSR_APIC_BASE = 0x1b,
	MSR_MTRR_CAP = 0xfe,
	MSR_SYSENTER_ESP = 0x175,
	MSR_SYSENTER_EIP = 0x176,
	MSR_MCG_CAP = 0x179,
	MSR_PAT = 0x277,
};

#define MSR_EFER 0xc0000080U
#define MSR_LSTAR 0xc0000082U
#define MSR_FS_BASE 0xc0000100U
#define MSR_KERNEL_GS_BASE 0xc0000102U

#define APIC_BASE_RESERVED 0x2ffULL
#define PAT_VALID_TYPES 0xf3U

static const char *object_to_pat(uint64_t value)
{
	for (; value; value >>= 8)
		if ((uint8_t)value >= 8 || !(PAT_VALID_TYPES >> (uint8_t)value & 1))
			return "one of its bytes is no memory type";
	return NULL;
}

static const char *object_to_write(const struct cpu *cpu, uint32_t msr, uint64_t value)
{
	switch (msr) {
	case MSR_EFER:
		if (value & ~(EFER_SCE | EFER_LME | EFER_LMA | EFER_NXE))
			return "it sets bits that Intel CPUs reserve";
		if ((value ^ cpu->sregs.efer) & EFER_LME && cpu->sregs.cr0 & X86_CR0_PG)
			return "EFER.LME cannot change while paging is on";
		return NULL;
	case MSR_APIC_BASE:
		if (value & APIC_BASE_RESERVED || value >> cpu_physical_bits(cpu))
			return "it sets reserved bits";
		if (value & APIC_BASE_X2APIC && !(value & APIC_BASE_ENABLED))
			return "x2APIC mode needs the enable bit, 11";
		return NULL;
	case MSR_SYSENTER_ESP:
	case MSR_SYSENTER_EIP:
	case MSR_LSTAR:
	case MSR_FS_BASE ... MSR_KERNEL_GS_BASE:
		return address_is_canonical(value) ? NULL : "the address is not canonical";
	case MSR_PAT:
		return object_to_pat(value);
	case MSR_PLATFORM_ID:
	case MSR_MTRR_CAP:
	case MSR_MCG_CAP:
		return "the register is read-only";
	default:
		return NULL;
	}
}

void check_msr(struct fault_check *check)
{
	const struct cpu *cpu = check->cpu;
	ZydisMnemonic mnemonic = check->instruction.info.mnemonic;
	bool write = mnemonic == ZYDIS_MNEMONIC_WRMSR;
	uint64_t value = cpu->regs.rdx << 32 | (uint32_t)cpu->regs.rax;
	uint32_t msr = cpu->regs.rcx;
	const char *objection = write ? object_to_write(cpu, msr, value) : NULL;
	bool x2apic = msr >= MSR_X2APIC_FIRST && msr <= MSR_X2APIC_LAST;
	struct label name = msr_label(msr), access;

	if (!write && mnemonic != ZYDIS_MNEMONIC_RDMSR)
		return;
	name = name.text[0] ? label("MSR %#x (%s)", msr, name.text) : label("MSR %#x", msr);
	access = write ? label("the write of %#" PRIx64 " to %s", value, name.text) :
			 label("the read of %s", name.text);
	if (x2apic && !(cpu->sregs.apic_base & APIC_BASE_X2APIC))
		objection = "the APIC is not in x2APIC mode";

	if (objection)
		predict(check, VECTOR_GP, 0, "msr-value", "%s is refused: %s", access.text,
			objection);
	else if (check->seen && check->seen->origin == FAULT_BY_PTVISOR &&
		 predict(check, VECTOR_GP, 0, "msr-unimplemented",
			 "ptvisor does not implement %s; a real CPU may or may not accept it",
			 access.text))
		check->reason.culprit = CULPRIT_UNKNOWN;
}
