// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/cpu/emulate.h"

#include "vmm/cpu/inject.h"
#include "vmm/cpu/io.h"
#include "vmm/cpu/operand.h"
#include "vmm/cpu/skip.h"
#include "vmm/x86/alu.h"

enum form {
	FORM_UNKNOWN,
	FORM_LOAD,
	FORM_LOAD_SIGNED,
	FORM_STORE,
	FORM_EXCHANGE,
	FORM_TO_MEMORY, /* memory = memory op source */
	FORM_TO_REGISTER, /* register = register op memory */
	FORM_TEST,
	FORM_BIT_TEST,
	FORM_STRING,
};

struct meaning {
	enum form form;
	enum alu_op op;
	u8 memory_size, register_size;
	bool immediate; /* the source is not the register */
};

static enum form form_of(const struct x86_insn *insn)
{
	u8 extension = insn->reg & 7;

	switch (insn->opcode) {
	case 0x00 ... 0x3f:
		return insn->opcode & 2 ? FORM_TO_REGISTER : FORM_TO_MEMORY;
	case 0x80 ... 0x83:
		return FORM_TO_MEMORY;
	case 0x84 ... 0x85:
		return FORM_TEST;
	case 0xf6 ... 0xf7:
		return extension ? FORM_UNKNOWN : FORM_TEST;
	case 0x86 ... 0x87:
		return FORM_EXCHANGE;
	case 0x88 ... 0x89:
	case 0xa2 ... 0xa3:
	case 0xc6 ... 0xc7:
	case OP_0F(0xc3): /* MOVNTI */
		return FORM_STORE;
	case 0x8a ... 0x8b:
	case 0xa0 ... 0xa1:
	case OP_0F(0xb6)... OP_0F(0xb7):
		return FORM_LOAD;
	case 0x63:
	case OP_0F(0xbe)... OP_0F(0xbf):
		return FORM_LOAD_SIGNED;
	case OP_0F(0xa3):
		return FORM_BIT_TEST;
	case OP_0F(0xba):
		return extension == 4 ? FORM_BIT_TEST : FORM_UNKNOWN;
	default:
		return FORM_UNKNOWN;
	}
}

static bool is_string(u16 opcode)
{
	u16 pair = opcode & ~1;

	return pair == 0x6c || pair == 0x6e || pair == 0xa4 || pair == 0xaa || pair == 0xac;
}

static struct meaning interpret(const struct x86_insn *insn, enum code_mode mode)
{
	u16 opcode = insn->opcode;
	bool group1 = opcode >= 0x80 && opcode <= 0x83;
	u8 size = (opcode & 1) || opcode > 0xff ? insn->operand_size : 1;
	struct meaning meaning = {
		.form = insn->has_memory ? form_of(insn) : FORM_UNKNOWN,
		.op = (group1 ? insn->reg : opcode >> 3) & 7,
		.memory_size = size,
		.register_size = size,
		.immediate = group1 || (opcode >= 0xc6 && opcode <= 0xf7) || opcode == OP_0F(0xba),
	};

	if (is_string(opcode))
		meaning.form = FORM_STRING;
	else if (opcode == 0x63 && mode != MODE_64) /* ARPL */
		meaning.form = FORM_UNKNOWN;
	else if (opcode == 0x63)
		meaning.memory_size = min_t(u8, size, 4);
	else if (opcode > 0xff && (meaning.form == FORM_LOAD || meaning.form == FORM_LOAD_SIGNED))
		meaning.memory_size = 1 + (opcode & 1);
	return meaning;
}

/* Without a REX prefix, byte registers 4 to 7 are AH, CH, DH and BH. */
static bool is_high_byte(const struct x86_insn *insn, unsigned int size)
{
	return size == 1 && !insn->rex && insn->reg >= RSP;
}

static u64 get_register(const struct vcpu *vcpu, unsigned int size)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;

	if (is_high_byte(insn, size))
		return (u8)(vcpu->vmx.regs.gprs[insn->reg - RSP] >> 8);
	return vcpu->vmx.regs.gprs[insn->reg] & size_mask(size);
}

static void set_register(struct vcpu *vcpu, unsigned int size, u64 value)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;

	if (is_high_byte(insn, size))
		((u8 *)&vcpu->vmx.regs.gprs[insn->reg - RSP])[1] = value;
	else
		gpr_store(&vcpu->vmx.regs.gprs[insn->reg], size, value);
}

static void apply(struct vcpu *vcpu, const struct meaning *meaning, const struct operand *operand,
		  u64 memory, u64 source)
{
	unsigned int size = meaning->register_size;
	bool keeps_result = meaning->op != ALU_CMP;
	u64 result;

	switch (meaning->form) {
	case FORM_LOAD:
		set_register(vcpu, size, memory);
		break;
	case FORM_LOAD_SIGNED:
		set_register(vcpu, size, sign_extend64(memory, 8 * meaning->memory_size - 1));
		break;
	case FORM_EXCHANGE:
		set_register(vcpu, size, memory);
		fallthrough;
	case FORM_STORE:
		operand_store(vcpu, operand, source);
		break;
	case FORM_TO_MEMORY:
		result = alu_compute(meaning->op, size, memory, source, &vcpu->vmx.regs.rflags);
		if (keeps_result)
			operand_store(vcpu, operand, result);
		break;
	case FORM_TO_REGISTER:
		result = alu_compute(meaning->op, size, source, memory, &vcpu->vmx.regs.rflags);
		if (keeps_result)
			set_register(vcpu, size, result);
		break;
	case FORM_TEST:
		alu_compute(ALU_AND, size, memory, source, &vcpu->vmx.regs.rflags);
		break;
	default:
		vcpu->vmx.regs.rflags = (vcpu->vmx.regs.rflags & ~X86_EFLAGS_CF) |
					(memory >> source % (8 * size) & 1);
	}
}

static bool execute_plain(struct vcpu *vcpu, const struct meaning *meaning)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;
	unsigned int size = meaning->memory_size;
	u64 offset =
		x86_operand_offset(insn, vcpu->vmx.regs.gprs, vcpu->vmx.regs.rip + insn->length);
	u64 source = meaning->immediate ? insn->immediate : get_register(vcpu, size);
	bool writes = meaning->form == FORM_STORE || meaning->form == FORM_EXCHANGE ||
		      (meaning->form == FORM_TO_MEMORY && meaning->op != ALU_CMP);
	struct operand operand;
	u64 memory = 0;

	/* A bit number in a register is signed, and reaches past the operand. */
	if (meaning->form == FORM_BIT_TEST && !meaning->immediate)
		offset += (sign_extend64(source, 8 * (int)size - 1) >> 3) & ~(u64)(size - 1);

	if (!operand_locate(vcpu, &operand, insn->segment, offset & size_mask(insn->address_size),
			    size, writes) ||
	    (meaning->form != FORM_STORE && !operand_load(vcpu, &operand, &memory)))
		return false;
	apply(vcpu, meaning, &operand, memory, source);
	vcpu_skip_bytes(vcpu, insn->length);
	return true;
}

static void advance(struct vcpu *vcpu, enum gpr gpr, s64 step)
{
	gpr_store(&vcpu->vmx.regs.gprs[gpr], vcpu->emulation.insn.address_size,
		  vcpu->vmx.regs.gprs[gpr] + step);
}

/* Firmware reads whole disks with REP INS, so that goes a page at a time where nobody can tell. */
static u64 elements_at_once(const struct vcpu *vcpu, bool in)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;

	if (!in || !insn->repeat || (vcpu->vmx.regs.rflags & (X86_EFLAGS_DF | X86_EFLAGS_TF)))
		return 1;
	return vcpu->vmx.regs.gprs[RCX] & size_mask(insn->address_size);
}

/* One round. The guest then runs a repeated instruction again, so the host is never held. */
static bool execute_string(struct vcpu *vcpu, unsigned int size)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;
	u16 pair = insn->opcode & ~1;
	bool in = pair == 0x6c, out = pair == 0x6e, stos = pair == 0xaa, lods = pair == 0xac;
	bool from_memory = !in && !stos, to_memory = !out && !lods;
	u64 mask = size_mask(insn->address_size);
	u64 value = vcpu->vmx.regs.gprs[RAX], count = elements_at_once(vcpu, in);
	struct operand from, to;
	s64 step;

	if (in || out) {
		size = min(size, 4U);
		operand_at_port(in ? &from : &to, vcpu->vmx.regs.gprs[RDX], size);
	}
	if ((from_memory && !operand_locate(vcpu, &from, insn->segment,
					    vcpu->vmx.regs.gprs[RSI] & mask, size, false)) ||
	    (to_memory &&
	     !operand_locate(vcpu, &to, SEG_ES, vcpu->vmx.regs.gprs[RDI] & mask, size, true)))
		return false;
	if (in ? !operand_input(vcpu, &from, &to, vcpu->vmx.regs.gprs[RDI] & mask, &count) :
		 !stos && !operand_load(vcpu, &from, &value))
		return false;

	if (lods)
		gpr_store(&vcpu->vmx.regs.gprs[RAX], size, value);
	else if (!in)
		operand_store(vcpu, &to, value);
	step = vcpu->vmx.regs.rflags & X86_EFLAGS_DF ? -(s64)size : (s64)(count * size);
	if (from_memory)
		advance(vcpu, RSI, step);
	if (to_memory)
		advance(vcpu, RDI, step);
	if (insn->repeat)
		advance(vcpu, RCX, -(s64)count);
	return true;
}

static bool repeats_left(const struct vcpu *vcpu)
{
	const struct x86_insn *insn = &vcpu->emulation.insn;

	return insn->repeat && (vcpu->vmx.regs.gprs[RCX] & size_mask(insn->address_size));
}

static bool execute(struct vcpu *vcpu)
{
	struct emulation *emulation = &vcpu->emulation;
	struct meaning meaning = interpret(&emulation->insn, emulation->mode);

	emulation->replayed = 0;
	if (meaning.form == FORM_UNKNOWN)
		return operand_give_up(vcpu);
	if (meaning.form != FORM_STRING)
		return execute_plain(vcpu, &meaning);

	if ((!emulation->insn.repeat || repeats_left(vcpu)) &&
	    !execute_string(vcpu, meaning.memory_size))
		return false;
	if (!repeats_left(vcpu)) {
		vcpu_skip_bytes(vcpu, emulation->insn.length);
		return true;
	}
	vcpu->vmx.regs.rflags |= X86_EFLAGS_RF;
	vcpu->vmx.regs.interruptibility &= ~SHADOWS;
	if (vcpu->vmx.regs.rflags & X86_EFLAGS_TF)
		inject_debug_trap(vcpu, DR_STEP);
	return true;
}

static int send_writes(struct vcpu *vcpu)
{
	struct emulation *emulation = &vcpu->emulation;

	while (emulation->written < emulation->write_count) {
		if (io_ask_user(vcpu, &emulation->writes[emulation->written++]) == EXIT_TO_USER) {
			vcpu->complete = send_writes;
			return EXIT_TO_USER;
		}
	}
	return RESUME_GUEST;
}

static int resume(struct vcpu *vcpu);

static int run(struct vcpu *vcpu)
{
	struct rw_semaphore *lock = &vcpu->vmx.memory->lock;
	bool done;

	down_read(lock);
	done = (vcpu->emulation.fetched || operand_fetch(vcpu)) && execute(vcpu);
	up_read(lock);
	if (vcpu->emulation.awaits_answer)
		vcpu->complete = resume;
	return done ? send_writes(vcpu) : vcpu->emulation.outcome;
}

int emulate_instruction(struct vcpu *vcpu)
{
	vcpu->emulation = (struct emulation){ .mode = guest_mode(&vcpu->vmx.vmcs) };
	return run(vcpu);
}

/* Goes on once user space has answered. */
static int resume(struct vcpu *vcpu)
{
	struct emulation *emulation = &vcpu->emulation;

	emulation->awaits_answer = false;
	io_take_answer(vcpu, &emulation->reads[emulation->answered++]);
	return emulation->abandoned ? RESUME_GUEST : run(vcpu);
}
