// SPDX-License-Identifier: GPL-2.0-only
/* Instructions that do not exist, are not enabled or are not allowed, and division. */
#include <inttypes.h>

#include "why/fault_check.h"

#define TSS_IO_MAP_BASE 0x66

static bool has_register(const struct instruction *instruction, ZydisRegisterClass class)
{
	for (unsigned int i = 0; i < instruction->info.operand_count; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetClass(instruction->operands[i].reg.value) == class)
			return true;
	return false;
}

static void need(struct fault_check *check, enum exception_vector vector, bool enabled,
		 const char *feature, const char *state)
{
	if (!enabled)
		predict(check, vector, 0, "feature-disabled", "%s is not enabled: %s", feature,
			state);
}

static void check_units(struct fault_check *check)
{
	const struct instruction *instruction = &check->instruction;
	const ZydisDecodedInstruction *info = &instruction->info;
	uint64_t cr0 = check->cpu->sregs.cr0, cr4 = check->cpu->sregs.cr4;
	bool vector = has_register(instruction, ZYDIS_REGCLASS_XMM) ||
		      has_register(instruction, ZYDIS_REGCLASS_YMM) ||
		      has_register(instruction, ZYDIS_REGCLASS_ZMM) ||
		      info->meta.exception_class == ZYDIS_EXCEPTION_CLASS_SSE5;
	bool legacy = info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	bool mmx = has_register(instruction, ZYDIS_REGCLASS_MMX);
	bool x87 = info->meta.isa_ext == ZYDIS_ISA_EXT_X87;

	if (vector && legacy) {
		need(check, VECTOR_UD, cr4 & X86_CR4_OSFXSR, "SSE", "CR4.OSFXSR is 0");
		need(check, VECTOR_UD, !(cr0 & X86_CR0_EM), "SSE", "CR0.EM is 1");
	} else if (vector) {
		need(check, VECTOR_UD, cr4 & X86_CR4_OSXSAVE, "AVX", "CR4.OSXSAVE is 0");
	} else if (mmx || x87) {
		need(check, mmx ? VECTOR_UD : VECTOR_NM, !(cr0 & X86_CR0_EM), "the FPU",
		     "CR0.EM is 1");
	}
	if (vector || mmx || x87)
		need(check, VECTOR_NM, !(cr0 & X86_CR0_TS), "the FPU", "CR0.TS is 1");
}

static void check_extensions(struct fault_check *check)
{
	const ZydisDecodedInstruction *info = &check->instruction.info;
	const struct kvm_sregs *sregs = &check->cpu->sregs;

	switch (info->meta.category) {
	case ZYDIS_CATEGORY_XSAVE:
	case ZYDIS_CATEGORY_XSAVEOPT:
		need(check, VECTOR_UD, sregs->cr4 & X86_CR4_OSXSAVE, "XSAVE", "CR4.OSXSAVE is 0");
		break;
	case ZYDIS_CATEGORY_RDWRFSGS:
		need(check, VECTOR_UD, sregs->cr4 & X86_CR4_FSGSBASE, "FSGSBASE",
		     "CR4.FSGSBASE is 0");
		break;
	default:
		break;
	}
	if (info->mnemonic == ZYDIS_MNEMONIC_SYSCALL || info->mnemonic == ZYDIS_MNEMONIC_SYSRET) {
		need(check, VECTOR_UD, sregs->efer & EFER_SCE, "SYSCALL", "EFER.SCE is 0");
		need(check, VECTOR_UD, cpu_code_bits(check->cpu) == 64, "SYSCALL",
		     "Intel CPUs have it in 64-bit code only");
	}
}

/* The module raises these itself. */
static void check_unimplemented(struct fault_check *check)
{
	const ZydisDecodedInstruction *info = &check->instruction.info;
	const struct fault *seen = check->seen;

	if (!seen || seen->origin != FAULT_BY_PTVISOR)
		return;
	if ((info->meta.isa_ext == ZYDIS_ISA_EXT_VTX || info->mnemonic == ZYDIS_MNEMONIC_MONITOR ||
	     info->mnemonic == ZYDIS_MNEMONIC_MWAIT || info->mnemonic == ZYDIS_MNEMONIC_RDPMC) &&
	    predict(check, seen->vector, 0, "unimplemented-instruction",
		    "ptvisor does not implement %s, and its CPUID does not offer it",
		    ZydisMnemonicGetString(info->mnemonic)))
		check->reason.culprit = CULPRIT_PTVISOR;
}

static bool bitmap_may_allow_port(const struct fault_check *check)
{
	const struct cpu *cpu = check->cpu;
	const struct instruction *instruction = &check->instruction;
	uint16_t port = instruction->info.raw.imm[0].size ?
				(uint8_t)instruction->info.raw.imm[0].value.u :
				cpu->regs.rdx;
	uint64_t map, bits;

	if (cpu->sregs.tr.limit <= TSS_IO_MAP_BASE)
		return false;
	if (!cpu_read(cpu, cpu->sregs.tr.base + TSS_IO_MAP_BASE, sizeof(uint16_t), &map))
		return true;
	if (map + port / 8 >= cpu->sregs.tr.limit)
		return false;
	return !cpu_read(cpu, cpu->sregs.tr.base + map + port / 8, 1, &bits) ||
	       !(bits >> port % 8 & 1);
}

static void check_privilege(struct fault_check *check)
{
	const ZydisDecodedInstruction *info = &check->instruction.info;
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	unsigned int ring = cpu_ring(check->cpu);
	unsigned int iopl = check->cpu->regs.rflags >> X86_EFLAGS_IOPL_BIT & 3;

	if (info->meta.category == ZYDIS_CATEGORY_IO ||
	    info->meta.category == ZYDIS_CATEGORY_IOSTRINGOP) {
		if (ring > iopl && !bitmap_may_allow_port(check))
			predict(check, VECTOR_GP, 0, "privileged",
				"ring %u may not use the port: IOPL is %u, and the TSS does not allow it",
				ring, iopl);
	} else if (info->mnemonic == ZYDIS_MNEMONIC_CLI || info->mnemonic == ZYDIS_MNEMONIC_STI) {
		if (ring > iopl)
			predict(check, VECTOR_GP, 0, "privileged",
				"ring %u may not use %s: IOPL is %u", ring, name, iopl);
	} else if (ring && info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) {
		predict(check, VECTOR_GP, 0, "privileged",
			"this %s is for ring 0, and the code runs in ring %u", name, ring);
	}
}

void check_opcode(struct fault_check *check)
{
	const struct instruction *instruction = &check->instruction;

	if (!instruction->valid) {
		if (instruction->status != ZYDIS_STATUS_NO_MORE_DATA)
			predict(check, VECTOR_UD, 0, "invalid-opcode",
				"these bytes are no instruction in %u-bit code",
				cpu_code_bits(check->cpu));
		return;
	}
	if (instruction->info.mnemonic >= ZYDIS_MNEMONIC_UD0 &&
	    instruction->info.mnemonic <= ZYDIS_MNEMONIC_UD2)
		predict(check, VECTOR_UD, 0, "trap-instruction",
			"the instruction is there to fault: an assertion, or code that the compiler took to be unreachable");
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_INT3)
		predict(check, VECTOR_BP, 0, "trap-instruction",
			"the instruction is a breakpoint, or padding between functions");
	check_units(check);
	check_extensions(check);
	check_privilege(check);
	check_unimplemented(check);
}

void check_arithmetic(struct fault_check *check)
{
	const struct instruction *instruction = &check->instruction;
	uint64_t divisor;

	if ((instruction->info.mnemonic != ZYDIS_MNEMONIC_DIV &&
	     instruction->info.mnemonic != ZYDIS_MNEMONIC_IDIV) ||
	    !operand_value(check->cpu, instruction, instruction->operands, &divisor))
		return;
	if (!divisor)
		predict(check, VECTOR_DE, 0, "divide", "the divisor is 0");
	else if (check->seen)
		predict(check, VECTOR_DE, 0, "divide",
			"the quotient does not fit: RDX is %#llx, RAX %#llx and the divisor %#" PRIx64,
			check->cpu->regs.rdx, check->cpu->regs.rax, divisor);
}
