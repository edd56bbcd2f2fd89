// SPDX-License-Identifier: GPL-2.0-only
#include "names/instruction.h"

struct label decoded_label(const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operands, uint64_t address)
{
	ZydisFormatter formatter;
	struct label result = {};

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterFormatInstruction(&formatter, instruction, operands,
					instruction->operand_count_visible, result.text,
					sizeof(result.text), address, NULL);
	return result;
}
