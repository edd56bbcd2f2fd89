// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/sweep.h"

#include <Zydis/Zydis.h>

#define MAX_SWEPT_SYMBOLS 4

struct sweep {
	struct misplaced misplaced;
	bool lost; /* it met what is no code, before it had anything to say */
};

/* Zeros are taken for no code. */
static bool decode(struct code_piece code, bool wide, ZydisDecodedInstruction *instruction)
{
	ZydisDecoder decoder;

	if (!code.size || !code.bytes[0])
		return false;
	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, instruction));
}

unsigned int sweep_length(struct code_piece code)
{
	ZydisDecodedInstruction instruction;

	return decode(code, code.address > UINT32_MAX, &instruction) ? instruction.length : 1;
}

/* Whether a function or data may begin behind it. */
static bool may_end_code(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return true;
	default:
		return false;
	}
}

static struct sweep sweep_in_mode(const struct symbols *symbols, struct code_piece code, bool wide)
{
	const struct symbol *symbol = symbols_from(symbols, code.address);
	ZydisDecodedInstruction instruction;
	bool straight = true, ended = false;
	struct sweep sweep = {};
	unsigned int number = 0;

	while (symbol && number < MAX_SWEPT_SYMBOLS && decode(code, wide, &instruction)) {
		code = code_piece_from(&code, code.address + instruction.length);
		ended = may_end_code(&instruction);
		if (symbol->address == code.address && ended)
			break;
		if (symbol->address <= code.address) {
			bool inside = symbol->address < code.address;

			sweep.misplaced.certain |= inside && straight;
			sweep.misplaced.mask |= (inside || !number) << number;
			symbol = symbols_next(symbols, symbol);
			number++;
		}
		straight &= !ended;
	}
	sweep.lost = !number && !ended;
	return sweep;
}

struct misplaced sweep_function(const struct symbols *symbols, struct code_piece code)
{
	ZydisDecodedInstruction first;
	struct sweep wide, narrow;

	/* A call to a POP only fetches its own address, and its target is no function. */
	if (decode(code, true, &first) && first.mnemonic == ZYDIS_MNEMONIC_POP)
		return (struct misplaced){};
	wide = sweep_in_mode(symbols, code, true);
	if (code.address > UINT32_MAX)
		return wide.misplaced;
	narrow = sweep_in_mode(symbols, code, false);
	if (wide.lost || narrow.lost)
		return wide.lost ? narrow.misplaced : wide.misplaced;
	return (struct misplaced){ wide.misplaced.mask & narrow.misplaced.mask,
				   wide.misplaced.certain && narrow.misplaced.certain };
}
