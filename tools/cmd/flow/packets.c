// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/flow/packets.h"

#include <inttypes.h>
#include <sys/param.h>

#include "cmd/flow/packet_text.h"
#include "common/message.h"
#include "common/progress.h"
#include "flow/pt_config.h"

struct packet_walk {
	const struct flow_report *report;
	const struct flow_source *source;
	struct pt_packet_decoder *decoder;
	uint64_t skip; /* packets before the first that is printed */
	uint64_t packets;
	uint64_t last_ip;
	int64_t gaps;
};

static uint64_t position(const struct packet_walk *walk)
{
	uint64_t offset = 0;

	pt_pkt_get_offset(walk->decoder, &offset);
	return offset;
}

static void add_gap(struct packet_walk *walk, enum flow_gap_cause cause, int status,
		    uint64_t offset)
{
	const struct flow_gap gap = { .cause = cause,
				      .error = pt_errcode(status),
				      .offset = walk->source->start_offset + offset };

	if (walk->packets < walk->skip)
		return;
	walk->gaps++;
	flow_gap_print_line(&gap, &walk->report->places->symbols, walk->report->out);
}

static void add_packet(struct packet_walk *walk, const struct pt_packet *packet, uint64_t offset)
{
	struct label text = packet_label(packet, &walk->last_ip, walk->report->places);
	FILE *out = walk->report->out;

	if (walk->packets++ < walk->skip)
		return;
	walk->gaps += packet->type == ppt_ovf;
	fprintf(out, "%8" PRIx64 "  ", walk->source->start_offset + offset);
	put_text(out, text.text);
	putc('\n', out);
}

/* From a PSB to the end or to damage. Whether a later PSB may be worth a try. */
static bool walk_run(struct packet_walk *walk)
{
	while (!ferror_unlocked(walk->report->out)) {
		uint64_t offset = position(walk);
		struct pt_packet packet;
		int status = pt_pkt_next(walk->decoder, &packet, sizeof(packet));

		progress_update(offset);
		if (status >= 0) {
			add_packet(walk, &packet, offset);
		} else if (offset < walk->source->trace.size) {
			add_gap(walk, status == -pte_eos ? GAP_CUT : GAP_DAMAGED_TRACE, status,
				offset);
			return !pt_pkt_sync_set(walk->decoder, offset);
		} else {
			break;
		}
	}
	return false;
}

static int walk_packets(struct packet_walk *walk)
{
	struct pt_config config = flow_pt_config(walk->source);
	bool synced;

	if (!walk->source->trace.size)
		return 0;
	walk->decoder = pt_pkt_alloc_decoder(&config);
	if (!walk->decoder)
		return fail("out of memory");
	progress_begin("reading the packets", walk->source->trace.size, PROGRESS_PRINTS_MEANWHILE);
	synced = !pt_pkt_sync_forward(walk->decoder);
	if (!synced || (position(walk) && !walk->source->start_offset))
		add_gap(walk, GAP_NO_PSB, 0, 0);
	while (synced)
		synced = walk_run(walk) && !pt_pkt_sync_forward(walk->decoder);
	progress_end();
	pt_pkt_free_decoder(walk->decoder);
	return 0;
}

int64_t flow_packets_print(const struct flow_report *report, const struct flow_source *source)
{
	struct packet_walk count = { .report = report, .source = source, .skip = UINT64_MAX };
	struct packet_walk walk = { .report = report, .source = source };

	if (report->last && walk_packets(&count))
		return -1;
	walk.skip = count.packets - MIN(count.packets, report->last);
	return walk_packets(&walk) ? -1 : walk.gaps;
}
