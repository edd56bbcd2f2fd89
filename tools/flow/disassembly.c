// SPDX-License-Identifier: GPL-2.0-only
#include "flow/disassembly.h"

#include "names/instruction.h"

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct flow_instruction *instruction, struct decoded *decoded)
{
	ZydisDecoder decoder;

	if (instruction->mode == ptem_64bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (instruction->mode == ptem_32bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->size,
						   &decoded->instruction, decoded->operands));
}

unsigned int disassembly_length(const struct flow_instruction *instruction)
{
	struct decoded decoded;

	return decode(instruction, &decoded) ? decoded.instruction.length : 0;
}

/* Zydis would cut the target of a 16-bit branch to 16 bits, and addresses here are linear. */
static struct label branch_label(const struct flow_instruction *instruction,
				 const struct decoded *decoded, const struct places *places)
{
	uint64_t target = instruction->address + instruction->size + decoded->operands->imm.value.s;

	if (instruction->mode != ptem_64bit)
		target = (uint32_t)target;
	return label("%s %s", ZydisMnemonicGetString(decoded->instruction.mnemonic),
		     instruction_label(places, target).text);
}

struct label disassembly_label(const struct flow_instruction *instruction,
			       const struct places *places)
{
	struct decoded decoded;

	if (!decode(instruction, &decoded))
		return label("(unknown instruction)");
	if (decoded.instruction.raw.imm[0].is_relative)
		return branch_label(instruction, &decoded, places);
	return decoded_label(&decoded.instruction, decoded.operands, instruction->address);
}
