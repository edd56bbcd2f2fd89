// SPDX-License-Identifier: GPL-2.0-only
/* SDM volume 2, "MOV - Move to/from Control Registers" and "XSETBV". */
#include <inttypes.h>

#include "common/macros.h"
#include "why/fault_check.h"

#define CR8_MAX 15
#define PAE_ENTRIES 4
#define PDPTE_RESERVED 0x1e6ULL
#define XCR0_X87 1U
#define XCR0_SSE 2U
#define XCR0_AVX 4U

#define refuse(check, ...) predict(check, VECTOR_GP, 0, "control-register", __VA_ARGS__)

static const struct {
	const char *name;
	enum feature_word word;
	unsigned int bit;
} cr4_bits[] = {
	[0] = { "VME", FEATURES_1_EDX, 1 },	  [1] = { "PVI", FEATURES_1_EDX, 1 },
	[2] = { "TSD", FEATURES_1_EDX, 4 },	  [3] = { "DE", FEATURES_1_EDX, 2 },
	[4] = { "PSE", FEATURES_1_EDX, 3 },	  [5] = { "PAE", FEATURES_1_EDX, 6 },
	[6] = { "MCE", FEATURES_1_EDX, 7 },	  [7] = { "PGE", FEATURES_1_EDX, 13 },
	[9] = { "OSFXSR", FEATURES_1_EDX, 24 },	  [10] = { "OSXMMEXCPT", FEATURES_1_EDX, 25 },
	[11] = { "UMIP", FEATURES_7_ECX, 2 },	  [12] = { "LA57", FEATURES_7_ECX, 16 },
	[13] = { "VMXE", FEATURES_1_ECX, 5 },	  [14] = { "SMXE", FEATURES_1_ECX, 6 },
	[16] = { "FSGSBASE", FEATURES_7_EBX, 0 }, [17] = { "PCIDE", FEATURES_1_ECX, 17 },
	[18] = { "OSXSAVE", FEATURES_1_ECX, 26 }, [19] = { "KL", FEATURES_7_ECX, 23 },
	[20] = { "SMEP", FEATURES_7_EBX, 7 },	  [21] = { "SMAP", FEATURES_7_EBX, 20 },
	[22] = { "PKE", FEATURES_7_ECX, 3 },	  [23] = { "CET", FEATURES_7_ECX, 7 },
	[24] = { "PKS", FEATURES_7_ECX, 31 },
};

static const char *const word_names[] = {
	[FEATURES_1_ECX] = "CPUID.1:ECX",
	[FEATURES_1_EDX] = "CPUID.1:EDX",
	[FEATURES_7_EBX] = "CPUID.7.0:EBX",
	[FEATURES_7_ECX] = "CPUID.7.0:ECX",
};

/* Without long mode, the CPU loads the four top entries of PAE paging at once. */
static void check_pdptes(struct fault_check *check, uint64_t cr0, uint64_t cr3, uint64_t cr4)
{
	const struct cpu *cpu = check->cpu;
	uint64_t entries[PAE_ENTRIES] = {};

	if (!(cr0 & X86_CR0_PG) || !(cr4 & X86_CR4_PAE) || cpu->sregs.efer & EFER_LME)
		return;
	guest_read_physical(cpu->ram, cr3 & CR3_PAE_TABLE, entries, sizeof(entries));
	for (unsigned int i = 0; i < PAE_ENTRIES; i++) {
		uint64_t reserved = entries[i] & (PDPTE_RESERVED | ~0ULL << cpu_physical_bits(cpu));

		if (entries[i] & PTE_PRESENT && reserved)
			refuse(check,
			       "PDPTE[%u] is %#" PRIx64
			       ", and its bit %d is reserved in PAE paging (EFER.LME is 0)",
			       i, entries[i], __builtin_ctzll(reserved));
	}
}

static void check_cr0(struct fault_check *check, uint64_t value)
{
	const struct kvm_sregs *sregs = &check->cpu->sregs;
	bool starts_long_mode = value & ~sregs->cr0 & X86_CR0_PG && sregs->efer & EFER_LME;

	if (value >> 32)
		refuse(check, "%#" PRIx64 " sets reserved bits in the upper half of CR0", value);
	if (value & X86_CR0_PG && !(value & X86_CR0_PE))
		refuse(check, "%#" PRIx64 " sets CR0.PG without CR0.PE", value);
	if (value & X86_CR0_NW && !(value & X86_CR0_CD))
		refuse(check, "%#" PRIx64 " sets CR0.NW without CR0.CD", value);
	if (starts_long_mode && !(sregs->cr4 & X86_CR4_PAE))
		refuse(check, "CR0.PG with EFER.LME starts long mode, which needs CR4.PAE");
	if (starts_long_mode && sregs->cs.l)
		refuse(check, "long mode cannot start while CS.L is 1");
	if (!(value & X86_CR0_PG) && cpu_code_bits(check->cpu) == 64)
		refuse(check, "64-bit code cannot clear CR0.PG");
	if (!(value & X86_CR0_PG) && sregs->cr4 & X86_CR4_PCIDE)
		refuse(check, "CR0.PG cannot be cleared while CR4.PCIDE is 1");
	check_pdptes(check, value, sregs->cr3, sregs->cr4);
}

static void check_cr3(struct fault_check *check, uint64_t value)
{
	const struct cpu *cpu = check->cpu;
	uint64_t address = cpu->sregs.cr4 & X86_CR4_PCIDE ? low_bits(value, 63) : value;

	if (address >> cpu_physical_bits(cpu))
		refuse(check, "CR3 takes a physical address of %u bits, and %#" PRIx64 " is none",
		       cpu_physical_bits(cpu), value);
	check_pdptes(check, cpu->sregs.cr0, value, cpu->sregs.cr4);
}

static void check_cr4_bit(struct fault_check *check, unsigned int bit)
{
	const struct features *features = &check->cpu->features;

	if (bit == X86_CR4_PCE_BIT)
		return;
	if (bit >= ARRAY_SIZE(cr4_bits) || !cr4_bits[bit].name)
		refuse(check, "bit %u of CR4 is reserved on the guest's CPU", bit);
	else if (features->known && !(features->words[cr4_bits[bit].word] >> cr4_bits[bit].bit & 1))
		refuse(check, "CR4.%s (bit %u) is not offered: %s bit %u is 0", cr4_bits[bit].name,
		       bit, word_names[cr4_bits[bit].word], cr4_bits[bit].bit);
}

static void check_cr4(struct fault_check *check, uint64_t value)
{
	const struct cpu *cpu = check->cpu;
	uint64_t added = value & ~cpu->sregs.cr4;

	for (uint64_t left = added; left; left &= left - 1)
		check_cr4_bit(check, __builtin_ctzll(left));
	if (cpu_long_mode(cpu) && !(value & X86_CR4_PAE))
		refuse(check, "%#" PRIx64 " clears CR4.PAE, which long mode needs", value);
	if (added & X86_CR4_PCIDE && (!cpu_long_mode(cpu) || cpu->sregs.cr3 % PAGE_BYTES))
		refuse(check, "CR4.PCIDE needs long mode, and 0 in the low 12 bits of CR3");
	check_pdptes(check, cpu->sregs.cr0, cpu->sregs.cr3, value);
}

static void check_xsetbv(struct fault_check *check)
{
	const struct kvm_regs *regs = &check->cpu->regs;

	if ((uint32_t)regs->rcx)
		refuse(check, "ECX is %#x, and only XCR0 can be written", (uint32_t)regs->rcx);
	if (!(regs->rax & XCR0_X87))
		refuse(check, "bit 0 (x87) of XCR0 must be 1");
	if ((regs->rax & (XCR0_SSE | XCR0_AVX)) == XCR0_AVX)
		refuse(check, "bit 2 (AVX) of XCR0 needs bit 1 (SSE)");
}

void check_control_write(struct fault_check *check)
{
	const struct instruction *instruction = &check->instruction;
	const ZydisDecodedOperand *operands = instruction->operands;
	uint64_t value;

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_XSETBV)
		check_xsetbv(check);
	if (instruction->info.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !operand_value(check->cpu, instruction, &operands[1], &value))
		return;
	if (operands[0].reg.value == ZYDIS_REGISTER_CR0)
		check_cr0(check, value);
	else if (operands[0].reg.value == ZYDIS_REGISTER_CR3)
		check_cr3(check, value);
	else if (operands[0].reg.value == ZYDIS_REGISTER_CR4)
		check_cr4(check, value);
	else if (operands[0].reg.value == ZYDIS_REGISTER_CR8 && value > CR8_MAX)
		refuse(check, "CR8 has four bits, and %#" PRIx64 " has more", value);
}
