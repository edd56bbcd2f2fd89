// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/packet_text.h"

#include <inttypes.h>

#include "common/macros.h"

#define MAX_TNT_BITS 47

static const char *const names[] = {
	[ppt_pad] = "PAD",	   [ppt_psb] = "PSB",	[ppt_psbend] = "PSBEND",
	[ppt_fup] = "FUP",	   [ppt_tip] = "TIP",	[ppt_tip_pge] = "TIP.PGE",
	[ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",
	[ppt_mode] = "MODE",	   [ppt_pip] = "PIP",	[ppt_vmcs] = "VMCS",
	[ppt_cbr] = "CBR",	   [ppt_tsc] = "TSC",	[ppt_tma] = "TMA",
	[ppt_mtc] = "MTC",	   [ppt_cyc] = "CYC",	[ppt_stop] = "TraceStop",
	[ppt_ovf] = "OVF",	   [ppt_mnt] = "MNT",	[ppt_exstop] = "EXSTOP",
	[ppt_mwait] = "MWAIT",	   [ppt_pwre] = "PWRE", [ppt_pwrx] = "PWRX",
	[ppt_ptw] = "PTW",
};

static uint64_t with_low_bits(uint64_t last, uint64_t low, unsigned int bits)
{
	return last >> bits << bits | low;
}

static struct label ip_label(const struct pt_packet_ip *packet, uint64_t *last,
			     const struct places *places)
{
	switch (packet->ipc) {
	case pt_ipc_suppressed:
		return label("no IP");
	case pt_ipc_update_16:
		*last = with_low_bits(*last, packet->ip, 16);
		break;
	case pt_ipc_update_32:
		*last = with_low_bits(*last, packet->ip, 32);
		break;
	case pt_ipc_update_48:
		*last = with_low_bits(*last, packet->ip, 48);
		break;
	case pt_ipc_sext_48:
		*last = with_low_bits(packet->ip >> 47 ? UINT64_MAX : 0, packet->ip, 48);
		break;
	case pt_ipc_full:
		*last = packet->ip;
		break;
	}
	if (!symbols_find(&places->symbols, *last))
		return label("0x%" PRIx64, *last);
	return label("0x%" PRIx64 " %s", *last, instruction_label(places, *last).text);
}

/* The oldest branch is first. */
static struct label branches_label(const struct pt_packet_tnt *packet)
{
	struct label text = {};

	for (unsigned int i = 0; i < packet->bit_size && i < MAX_TNT_BITS; i++)
		text.text[i] = packet->payload >> (packet->bit_size - 1 - i) & 1 ? 'T' : 'N';
	return text;
}

static struct label mode_label(const struct pt_packet_mode *mode)
{
	if (mode->leaf == pt_mol_tsx)
		return label("TSX, InTX %d, TXAbort %d", mode->bits.tsx.intx, mode->bits.tsx.abrt);
	if (mode->bits.exec.csl)
		return label("Exec, %s", mode->bits.exec.csd ? "invalid" : "64-bit");
	return label("Exec, %s", mode->bits.exec.csd ? "32-bit" : "16-bit");
}

static struct label hex_label(uint64_t value)
{
	return label("0x%" PRIx64, value);
}

static struct label numbers_label(const struct pt_packet *packet)
{
	const typeof(packet->payload) *payload = &packet->payload;

	switch (packet->type) {
	case ppt_pip:
		return label("CR3 0x%" PRIx64 "%s", payload->pip.cr3,
			     payload->pip.nr ? ", non-root" : "");
	case ppt_vmcs:
		return hex_label(payload->vmcs.base);
	case ppt_cbr:
		return label("%u", payload->cbr.ratio);
	case ppt_tsc:
		return label("%" PRIu64, payload->tsc.tsc);
	case ppt_tma:
		return label("CTC %u, fast counter %u", payload->tma.ctc, payload->tma.fc);
	case ppt_mtc:
		return label("%u", payload->mtc.ctc);
	case ppt_cyc:
		return label("%" PRIu64, payload->cyc.value);
	case ppt_mnt:
		return hex_label(payload->mnt.payload);
	case ppt_ptw:
		return hex_label(payload->ptw.payload);
	case ppt_mwait:
		return label("hints 0x%x, extensions 0x%x", payload->mwait.hints,
			     payload->mwait.ext);
	case ppt_pwre:
		return label("state %u.%u", payload->pwre.state, payload->pwre.sub_state);
	case ppt_pwrx:
		return label("last %u, deepest %u", payload->pwrx.last, payload->pwrx.deepest);
	default:
		return (struct label){};
	}
}

static struct label payload_label(const struct pt_packet *packet, uint64_t *last_ip,
				  const struct places *places)
{
	switch (packet->type) {
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		return ip_label(&packet->payload.ip, last_ip, places);
	case ppt_tnt_8:
	case ppt_tnt_64:
		return branches_label(&packet->payload.tnt);
	case ppt_mode:
		return mode_label(&packet->payload.mode);
	default:
		return numbers_label(packet);
	}
}

struct label packet_label(const struct pt_packet *packet, uint64_t *last_ip,
			  const struct places *places)
{
	const char *name = packet->type < ARRAY_SIZE(names) ? names[packet->type] : NULL;
	struct label payload = payload_label(packet, last_ip, places);

	if (packet->type == ppt_psb)
		*last_ip = 0;
	return *payload.text ? label("%-8s %s", name, payload.text) :
			       label("%s", name ?: "unknown");
}
