/* SPDX-License-Identifier: GPL-2.0-only */
/* PPC_INSTR, the record of an emulated PowerPC 440 instruction, which no table can print. */
#ifndef TOOLS_FORMAT_PPC_H
#define TOOLS_FORMAT_PPC_H

#include <stdint.h>

#define PPC_INSTR_EVENT 0x00020019

/* All of its line but what ppc_decode() adds. */
#define PPC_INSTR_TEMPLATE                                                           \
	"%(ts)d (+%(relts)12d)  PPC_INSTR vcpu = 0x%(vcpu)08x  pid = 0x%(pid)08x [ " \
	"instr = 0x%(1)08x, pc = 0x%(2)08x, emul = %(3)d, mnemonic = "

enum ppc_operand {
	PPC_NO_OPERAND,
	PPC_SPR, /* a special-purpose register */
	PPC_DCR, /* a device control register */
	PPC_TLB_WORD,
	PPC_OPERAND_KINDS,
};

struct ppc_instruction {
	const char *mnemonic;
	enum ppc_operand operand;
	char operand_name[8];
	char text[40]; /* the end of the record's line */
};

struct ppc_instruction ppc_decode(uint32_t word);

#endif
