/* SPDX-License-Identifier: GPL-2.0-only */
/* One PT packet as text, in the names of the manual's "Packet Definitions". */
#ifndef TOOLS_CMD_FLOW_PACKET_TEXT_H
#define TOOLS_CMD_FLOW_PACKET_TEXT_H

#include <intel-pt.h>

#include "names/places.h"

/* last_ip is that of IP compression, and is brought up to date. It starts at 0. */
struct label packet_label(const struct pt_packet *packet, uint64_t *last_ip,
			  const struct places *places);

#endif
