// SPDX-License-Identifier: GPL-2.0-only
/* SDM volume 2, "Instruction Format" and "Opcode Map". */
#include "vmm/x86/decode.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/*
 * What follows each opcode, a row per high nibble:
 *   .  nothing            m  ModRM                 r  ModRM that always names a register
 *   b  a byte             B  ModRM and a byte      t  ModRM, and a byte for TEST
 *   z  2 or 4 bytes       Z  ModRM and those       T  ModRM, and those for TEST
 *   w  2 bytes            v  2, 4 or 8 bytes       j  a near branch's displacement
 *   a  an address         f  a far pointer         e  ENTER's 3 bytes
 *   -  undefined, or a prefix or an escape
 */
/* clang-format off */
static const char one_byte_map[256 + 1] =
	"mmmmbz..mmmmbz.-"
	"mmmmbz..mmmmbz.."
	"mmmmbz-.mmmmbz-."
	"mmmmbz-.mmmmbz-."
	"................"
	"................"
	"..mm----zZbB...."
	"bbbbbbbbbbbbbbbb"
	"BZBBmmmmmmmmmmmm"
	"..........f....."
	"aaaa....bz......"
	"bbbbbbbbvvvvvvvv"
	"BBw.mmBZe.w..b.."
	"mmmmbb..mmmmmmmm"
	"bbbbbbbbjjfb...."
	"-.--..tT......mm";

static const char two_byte_map[256 + 1] =
	"mmmm-.....-.-m--"
	"mmmmmmmmmmmmmmmm"
	"rrrr----mmmmmmmm"
	"......-.--------"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"BBBBmmm.mmmmmmmm"
	"jjjjjjjjjjjjjjjj"
	"mmmmmmmmmmmmmmmm"
	"...mBm--...mBmmm"
	"mmmmmmmmmmBmmmmm"
	"mmBmBBBm........"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm";
/* clang-format on */

/* Reading past the end gives zeros, so the length needs checking only once. */
struct cursor {
	const u8 *bytes;
	unsigned int size, at;
	enum code_mode mode;
	bool segment_override;
};

static u8 peek(const struct cursor *in)
{
	return in->at < in->size ? in->bytes[in->at] : 0;
}

static u8 take(struct cursor *in)
{
	u8 byte = peek(in);

	in->at++;
	return byte;
}

static s64 take_signed(struct cursor *in, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)take(in) << (8 * i);
	return sign_extend64(value, 8 * (int)size - 1);
}

static void override_segment(struct cursor *in, struct x86_insn *insn, enum segment_id segment)
{
	if (in->mode == MODE_64 && segment < SEG_FS)
		return;
	insn->segment = segment;
	in->segment_override = true;
}

static bool apply_prefix(struct cursor *in, struct x86_insn *insn, u8 byte)
{
	switch (byte) {
	case 0x26:
	case 0x2e:
	case 0x36:
	case 0x3e:
		override_segment(in, insn, byte >> 3 & 3);
		return true;
	case 0x64:
	case 0x65:
		override_segment(in, insn, SEG_FS + (byte & 1));
		return true;
	case 0x66:
		insn->operand_size = in->mode == MODE_16 ? 4 : 2;
		return true;
	case 0x67:
		insn->address_size = in->mode == MODE_32 ? 2 : 4;
		return true;
	case 0xf0:
		insn->lock = true;
		return true;
	case 0xf2:
	case 0xf3:
		insn->repeat = true;
		return true;
	default:
		return false;
	}
}

/* Returns the first byte behind the prefixes. */
static u8 take_prefixes(struct cursor *in, struct x86_insn *insn)
{
	for (;;) {
		u8 byte = take(in);

		if (in->mode == MODE_64 && (byte & 0xf0) == 0x40)
			insn->rex = byte;
		else if (apply_prefix(in, insn, byte))
			insn->rex = 0;
		else
			return byte;
	}
}

/* Outside 64-bit code the same bytes are BOUND, LES and LDS, which need a memory operand. */
static bool is_vex(const struct cursor *in, u8 byte)
{
	return (byte == 0x62 || byte == 0xc4 || byte == 0xc5) &&
	       (in->mode == MODE_64 || peek(in) >= 0xc0);
}

static u16 take_vex_opcode(struct cursor *in, u8 prefix)
{
	u8 first = take(in);
	u8 map = prefix == 0xc5 ? 1 : first & 7;

	if (prefix != 0xc5)
		in->at += prefix == 0x62 ? 2 : 1;
	return OP_VEX | map << 8 | take(in);
}

static u16 take_opcode(struct cursor *in, u8 byte)
{
	if (is_vex(in, byte))
		return take_vex_opcode(in, byte);
	if (byte != 0x0f)
		return byte;

	byte = take(in);
	if (byte == 0x38)
		return OP_0F38(take(in));
	if (byte == 0x3a)
		return OP_0F3A(take(in));
	return OP_0F(byte);
}

static char layout_of(u16 opcode)
{
	if (opcode <= 0xff)
		return one_byte_map[opcode];

	switch (opcode & ~OP_VEX & ~0xff) {
	case OP_0F(0):
		return two_byte_map[opcode & 0xff];
	case OP_0F3A(0):
		return 'B';
	default:
		return 'm';
	}
}

static void take_address_16(struct cursor *in, struct x86_insn *insn, u8 mod, u8 rm)
{
	static const u8 bases[] = { RBX, RBX, RBP, RBP, RSI, RDI, RBP, RBX };

	if (mod == 0 && rm == 6) {
		insn->displacement = take_signed(in, 2);
		return;
	}
	insn->base = bases[rm];
	if (rm < 4)
		insn->index = rm & 1 ? RDI : RSI;
	if (mod)
		insn->displacement = take_signed(in, mod);
}

static void take_address(struct cursor *in, struct x86_insn *insn, u8 mod, u8 rm)
{
	u8 base = rm;

	if (rm == RSP) {
		u8 sib = take(in);
		u8 index = (sib >> 3 & 7) | (insn->rex & REX_X ? 8 : 0);

		insn->scale = sib >> 6;
		insn->index = index == RSP ? GPR_NONE : index;
		base = sib & 7;
	}
	if (mod == 0 && base == RBP) {
		if (rm == RBP && in->mode == MODE_64)
			insn->base = GPR_RIP;
		insn->displacement = take_signed(in, 4);
		return;
	}
	insn->base = base | (insn->rex & REX_B ? 8 : 0);
	if (mod)
		insn->displacement = take_signed(in, mod == 1 ? 1 : 4);
}

static void take_modrm(struct cursor *in, struct x86_insn *insn, bool always_register)
{
	u8 modrm = take(in);
	u8 mod = modrm >> 6, rm = modrm & 7;

	insn->reg = (modrm >> 3 & 7) | (insn->rex & REX_R ? 8 : 0);
	insn->rm = rm | (insn->rex & REX_B ? 8 : 0);
	if (mod == 3 || always_register)
		return;

	insn->has_memory = true;
	if (insn->address_size == 2)
		take_address_16(in, insn, mod, rm);
	else
		take_address(in, insn, mod, rm);
	if (!in->segment_override && (insn->base == RSP || insn->base == RBP))
		insn->segment = SEG_SS;
}

static void take_operands(struct cursor *in, struct x86_insn *insn, char layout)
{
	unsigned int z = insn->operand_size == 2 ? 2 : 4;

	if (layout == 'm' || layout == 'r' || layout == 't' || (layout >= 'A' && layout <= 'Z'))
		take_modrm(in, insn, layout == 'r');
	if ((layout == 't' || layout == 'T') && (insn->reg & 7) > 1)
		return;

	switch (layout) {
	case 'b':
	case 'B':
	case 't':
		insn->immediate = take_signed(in, 1);
		break;
	case 'z':
	case 'Z':
	case 'T':
	case 'f':
		insn->immediate = take_signed(in, z);
		in->at += layout == 'f' ? 2 : 0;
		break;
	case 'w':
	case 'e':
		insn->immediate = take_signed(in, 2);
		in->at += layout == 'e' ? 1 : 0;
		break;
	case 'v':
		insn->immediate = take_signed(in, insn->operand_size);
		break;
	case 'j':
		insn->immediate = take_signed(in, in->mode == MODE_64 ? 4 : z);
		break;
	case 'a':
		insn->has_memory = true;
		insn->displacement = take_signed(in, insn->address_size);
		break;
	default:
		break;
	}
}

int x86_decode(struct x86_insn *insn, const u8 *bytes, unsigned int size, enum code_mode mode)
{
	struct cursor in = {
		.bytes = bytes,
		.size = min_t(unsigned int, size, INSN_MAX_BYTES),
		.mode = mode,
	};
	char layout;

	*insn = (struct x86_insn){
		.operand_size = mode == MODE_16 ? 2 : 4,
		.address_size = mode == MODE_64 ? 8 : (mode == MODE_32 ? 4 : 2),
		.segment = SEG_DS,
		.base = GPR_NONE,
		.index = GPR_NONE,
	};
	insn->opcode = take_opcode(&in, take_prefixes(&in, insn));
	if (insn->rex & REX_W)
		insn->operand_size = 8;
	layout = layout_of(insn->opcode);
	take_operands(&in, insn, layout);

	if (in.at > in.size)
		return in.size < INSN_MAX_BYTES ? -ENODATA : -EINVAL;
	insn->length = in.at;
	return layout == '-' ? -EINVAL : 0;
}

static enum branch_kind group5_kind(u8 operation)
{
	switch (operation) {
	case 2:
		return BRANCH_CALL_INDIRECT;
	case 4:
		return BRANCH_JUMP_INDIRECT;
	case 3:
	case 5:
		return BRANCH_FAR;
	default:
		return BRANCH_NONE;
	}
}

enum branch_kind x86_branch_kind(const struct x86_insn *insn)
{
	switch (insn->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* LOOPcc, JCXZ */
	case OP_0F(0x80)... OP_0F(0x8f):
		return BRANCH_COND;
	case 0xe8:
		return BRANCH_CALL;
	case 0xe9:
	case 0xeb:
		return BRANCH_JUMP;
	case 0xc2:
	case 0xc3:
		return BRANCH_RETURN;
	case 0x9a: /* CALL */
	case 0xca ... 0xcf: /* RET, INT3, INT, INTO, IRET */
	case 0xea: /* JMP */
	case 0xf1: /* INT1 */
	case OP_0F(0x05): /* SYSCALL */
	case OP_0F(0x07): /* SYSRET */
	case OP_0F(0x34): /* SYSENTER */
	case OP_0F(0x35): /* SYSEXIT */
		return BRANCH_FAR;
	case 0xff:
		return group5_kind(insn->reg & 7);
	case OP_0F(0x01): /* VMCALL, VMLAUNCH, VMRESUME */
		if (!insn->has_memory && !(insn->reg & 7) && (insn->rm & 7) && (insn->rm & 7) <= 3)
			return BRANCH_FAR;
		return BRANCH_NONE;
	default:
		return BRANCH_NONE;
	}
}

u64 x86_operand_offset(const struct x86_insn *insn, const u64 gprs[GPR_COUNT], u64 next_rip)
{
	u64 offset = insn->displacement;

	if (insn->base == GPR_RIP)
		offset += next_rip;
	else if (insn->base < GPR_COUNT)
		offset += gprs[insn->base];
	if (insn->index < GPR_COUNT)
		offset += gprs[insn->index] << insn->scale;
	return offset & size_mask(insn->address_size);
}
