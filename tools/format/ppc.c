// SPDX-License-Identifier: GPL-2.0-only
#include "format/ppc.h"

#include <stdio.h>

#define OPCODES 64
#define EXTENDED_OPCODES 1024
#define REGISTERS 1024
#define TLB_WORDS 32

/* The opcodes under which an extended opcode picks the instruction. */
#define OPCODE_XL_FORM 19
#define OPCODE_X_FORM 31

enum {
	RFI = 50,
	MFDCR = 323,
	MFSPR = 339,
	MTDCR = 451,
	MTSPR = 467,
	TLBWE = 978
};

/* Only what the original formatter named: any more would change its output. */
static const char *const mnemonics[OPCODES] = {
	[3] = "trap",  [32] = "lwz",  [33] = "lwzu", [34] = "lbz",  [35] = "lbzu",
	[36] = "stw",  [37] = "stwu", [38] = "stb",  [39] = "stbu", [40] = "lhz",
	[41] = "lhzu", [44] = "sth",  [45] = "sthu",
};

static const char *const x_form_mnemonics[EXTENDED_OPCODES] = {
	[83] = "mfmsr",	  [87] = "lbzx",     [131] = "wrtee",	[146] = "mtmsr",
	[163] = "wrteei", [215] = "stbx",    [247] = "stbux",	[279] = "lhzx",
	[311] = "lhzux",  [MFDCR] = "mfdcr", [MFSPR] = "mfspr", [407] = "sthx",
	[439] = "sthux",  [MTDCR] = "mtdcr", [MTSPR] = "mtspr", [470] = "dcbi",
	[534] = "lwbrx",  [566] = "tlbsync", [662] = "stwbrx",	[790] = "lhbrx",
	[914] = "tlbsx",  [918] = "sthbrx",  [966] = "iccci",	[TLBWE] = "tlbwe",
};

static const char *const spr_names[REGISTERS] = {
	[0x016] = "DEC",    [0x01a] = "SRR0",	[0x01b] = "SRR1",   [0x030] = "PID",
	[0x03d] = "DEAR",   [0x03e] = "ESR",	[0x03f] = "IVPR",   [0x110] = "SPRG0",
	[0x111] = "SPRG1",  [0x112] = "SPRG2",	[0x113] = "SPRG3",  [0x114] = "SPRG4",
	[0x115] = "SPRG5",  [0x116] = "SPRG6",	[0x117] = "SPRG7",  [0x11c] = "TBWL",
	[0x11d] = "TBWU",   [0x11f] = "PVR",	[0x134] = "DBCR0",  [0x135] = "DBCR1",
	[0x150] = "TSR",    [0x154] = "TCR",	[0x190] = "IVOR0",  [0x191] = "IVOR1",
	[0x192] = "IVOR2",  [0x193] = "IVOR3",	[0x194] = "IVOR4",  [0x195] = "IVOR5",
	[0x196] = "IVOR6",  [0x197] = "IVOR7",	[0x198] = "IVOR8",  [0x199] = "IVOR9",
	[0x19a] = "IVOR10", [0x19b] = "IVOR11", [0x19c] = "IVOR12", [0x19d] = "IVOR13",
	[0x19e] = "IVOR14", [0x19f] = "IVOR15", [0x378] = "CCR1",   [0x3b2] = "MMUCR",
	[0x3b3] = "CCR0",
};

static const char *const tlb_word_names[TLB_WORDS] = { "PAGEID", "XLAT", "ATTRIB" };

static const char *find_mnemonic(unsigned int opcode, unsigned int extended)
{
	if (opcode == OPCODE_X_FORM)
		return x_form_mnemonics[extended];
	return opcode == OPCODE_XL_FORM && extended == RFI ? "rfi" : mnemonics[opcode];
}

static enum ppc_operand find_operand(unsigned int opcode, unsigned int extended)
{
	if (opcode != OPCODE_X_FORM)
		return PPC_NO_OPERAND;
	if (extended == MFSPR || extended == MTSPR)
		return PPC_SPR;
	if (extended == MFDCR || extended == MTDCR)
		return PPC_DCR;
	return extended == TLBWE ? PPC_TLB_WORD : PPC_NO_OPERAND;
}

struct ppc_instruction ppc_decode(uint32_t word)
{
	unsigned int opcode = word >> 26, extended = word >> 1 & 0x3ff;
	unsigned int number =
		(word >> 16 & 0x1f) | (word >> 6 & 0x3e0); /* its halves are swapped */
	struct ppc_instruction decoded = {
		.mnemonic = find_mnemonic(opcode, extended) ?: "unknown",
		.operand = find_operand(opcode, extended),
	};
	char *name = decoded.operand_name;
	char detail[24] = "";

	if (decoded.operand == PPC_SPR) {
		snprintf(name, sizeof(decoded.operand_name), "%s", spr_names[number] ?: "UNKNOWN");
		snprintf(detail, sizeof(detail), "- sprn 0x%03x %8s", number, name);
	} else if (decoded.operand == PPC_DCR) {
		snprintf(name, sizeof(decoded.operand_name), "%04X", number);
		snprintf(detail, sizeof(detail), "- dcrn 0x%03x", number);
	} else if (decoded.operand == PPC_TLB_WORD) {
		snprintf(name, sizeof(decoded.operand_name), "%s",
			 tlb_word_names[word >> 11 & 0x1f] ?: "UNKNOWN");
		snprintf(detail, sizeof(detail), "- ws -> %8s", name);
	}
	snprintf(decoded.text, sizeof(decoded.text), "%8s %s", decoded.mnemonic, detail);
	return decoded;
}
