// SPDX-License-Identifier: GPL-2.0-only
#include "flow/based_end.h"

struct scan {
	struct based_end end;
	uint64_t last_ip;
	uint64_t last_stop; /* the end of the last TIP.PGD */
	bool in_psb;
	bool fup_at_eip; /* and no packet with an address since */
};

/* SDM, "IP Compression". Whether the packet has the address at which the guest was left. */
static bool names_eip(struct scan *scan, const struct pt_packet_ip *packet)
{
	switch (packet->ipc) {
	case pt_ipc_suppressed:
		return false;
	case pt_ipc_update_16:
		scan->last_ip = scan->last_ip >> 16 << 16 | packet->ip;
		break;
	case pt_ipc_update_32:
		scan->last_ip = scan->last_ip >> 32 << 32 | packet->ip;
		break;
	case pt_ipc_update_48:
		scan->last_ip = scan->last_ip >> 48 << 48 | packet->ip;
		break;
	case pt_ipc_sext_48:
		scan->last_ip = (int64_t)(packet->ip << 16) >> 16;
		break;
	default:
		scan->last_ip = packet->ip;
	}
	return scan->last_ip == scan->end.eip;
}

static void take_branch(struct scan *scan, const struct pt_packet *packet, uint64_t behind)
{
	bool is_stop = packet->type == ppt_tip_pgd;
	bool is_exit = is_stop && packet->payload.ip.ipc == pt_ipc_suppressed && scan->fup_at_eip;

	if (!is_exit)
		scan->end.arrival = names_eip(scan, &packet->payload.ip) ? behind : 0;
	scan->end.ran_on = is_exit && !scan->end.arrival;
	scan->end.sure_until = scan->last_stop;
	scan->fup_at_eip = false;
	if (is_stop)
		scan->last_stop = behind;
}

static void take_packet(struct scan *scan, const struct pt_packet *packet, uint64_t behind)
{
	switch (packet->type) {
	case ppt_psb:
		scan->last_ip = 0;
		scan->in_psb = true;
		break;
	case ppt_psbend:
		scan->in_psb = false;
		break;
	case ppt_fup:
		scan->fup_at_eip = names_eip(scan, &packet->payload.ip) && !scan->in_psb;
		break;
	case ppt_tnt_8:
	case ppt_tnt_64:
		scan->end.arrival = 0;
		break;
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		take_branch(scan, packet, behind);
		break;
	default:
		break;
	}
}

struct based_end based_end_find(const struct pt_config *config, uint64_t start, uint32_t base,
				uint32_t eip)
{
	struct pt_packet_decoder *packets = pt_pkt_alloc_decoder(config);
	struct scan scan = { .end = { .base = base, .eip = eip }, .last_stop = start };
	struct pt_packet packet;
	uint64_t behind;

	while (pt_pkt_sync_forward(packets) >= 0) {
		int status;

		while ((status = pt_pkt_next(packets, &packet, sizeof(packet))) >= 0) {
			pt_pkt_get_offset(packets, &behind);
			take_packet(&scan, &packet, start + behind);
		}
		if (status == -pte_eos)
			break;
	}
	pt_pkt_free_decoder(packets);
	return scan.end;
}

uint64_t based_end_linear(const struct based_end *end, uint64_t address, uint64_t offset)
{
	if (end->arrival && offset >= end->arrival && address == end->eip)
		return (uint32_t)(end->base + end->eip);
	return address;
}
