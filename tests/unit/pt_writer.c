// SPDX-License-Identifier: GPL-2.0-only
#include "pt_writer.h"

#include <ptvisor/control.h>
#include <string.h>

#include "unit.h"

#define SHORT_TNT_BITS 6

static struct {
	uint8_t trace[4 << 20];
	uint8_t code[4 << 20];
	size_t trace_size;
	size_t code_size;
	struct pt_packet_tnt pending;
	uint64_t last_ip;
} writer;

static void encode(struct pt_packet packet)
{
	struct pt_encoder *encoder;
	struct pt_config config;
	int size;

	pt_config_init(&config);
	config.begin = writer.trace + writer.trace_size;
	config.end = writer.trace + sizeof(writer.trace);
	encoder = pt_alloc_encoder(&config);
	size = pt_enc_next(encoder, &packet);
	pt_free_encoder(encoder);
	assert_true(size > 0);
	writer.trace_size += size;
}

static void flush_branches(void)
{
	if (writer.pending.bit_size)
		encode((struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = writer.pending });
	writer.pending = (struct pt_packet_tnt){};
}

void put_packet(struct pt_packet packet)
{
	flush_branches();
	encode(packet);
}

static void put_bare(enum pt_packet_type type)
{
	put_packet((struct pt_packet){ .type = type });
	if (type == ppt_psb || type == ppt_ovf)
		writer.last_ip = 0;
}

static void put_ip(enum pt_packet_type type, uint64_t address)
{
	struct pt_packet_ip ip = { pt_ipc_sext_48, address };

	if (writer.last_ip && !((address ^ writer.last_ip) >> 16))
		ip.ipc = pt_ipc_update_16;
	writer.last_ip = address;
	put_packet((struct pt_packet){ .type = type, .payload.ip = ip });
}

void writer_reset(void)
{
	writer.trace_size = 0;
	writer.code_size = 0;
	writer.pending = (struct pt_packet_tnt){};
}

struct flow_source writer_source(void)
{
	flush_branches();
	return (struct flow_source){
		.trace = { writer.trace, writer.trace_size },
		.code = { writer.code, writer.code_size },
		.cpu = { .family = 6, .model = 0x8c },
	};
}

void put_code(uint64_t address, const void *bytes, size_t size)
{
	struct ptv_code_record record = { writer.trace_size, address, size };

	assert_true(writer.code_size + sizeof(record) + size <= sizeof(writer.code));
	memcpy(writer.code + writer.code_size, &record, sizeof(record));
	memcpy(writer.code + writer.code_size + sizeof(record), bytes, size);
	writer.code_size += sizeof(record) + size;
}

void put_note(enum ptv_code_kind kind, uint64_t address)
{
	struct ptv_code_record record = { writer.trace_size, address, .kind = kind };

	assert_true(writer.code_size + sizeof(record) <= sizeof(writer.code));
	memcpy(writer.code + writer.code_size, &record, sizeof(record));
	writer.code_size += sizeof(record);
}

void put_mode(enum pt_exec_mode mode)
{
	put_packet((struct pt_packet){
		.type = ppt_mode,
		.payload.mode = { .leaf = pt_mol_exec, .bits.exec = pt_set_exec_mode(mode) },
	});
}

void put_idle_sync(void)
{
	put_bare(ppt_psb);
	put_bare(ppt_psbend);
}

void put_start(uint64_t address, enum pt_exec_mode mode)
{
	put_idle_sync();
	put_mode(mode);
	put_ip(ppt_tip_pge, address);
}

void put_sync(uint64_t address, enum pt_exec_mode mode)
{
	put_bare(ppt_psb);
	put_mode(mode);
	put_ip(ppt_fup, address);
	put_bare(ppt_psbend);
}

void put_stop(uint64_t address)
{
	put_ip(ppt_fup, address);
	put_packet((struct pt_packet){ .type = ppt_tip_pgd, .payload.ip.ipc = pt_ipc_suppressed });
}

void put_resume(uint64_t address)
{
	put_ip(ppt_tip_pge, address);
}

void put_leave(uint64_t to)
{
	put_ip(ppt_tip_pgd, to);
}

void put_interrupt_leaving(uint64_t from, uint64_t to)
{
	put_ip(ppt_fup, from);
	put_leave(to);
}

void put_taken(bool taken)
{
	writer.pending.payload = writer.pending.payload << 1 | taken;
	if (++writer.pending.bit_size == SHORT_TNT_BITS)
		flush_branches();
}

void put_target(uint64_t address)
{
	put_ip(ppt_tip, address);
}

void put_interrupt(uint64_t from, uint64_t to)
{
	put_ip(ppt_fup, from);
	put_ip(ppt_tip, to);
}

void put_overflow(uint64_t resume_address)
{
	put_bare(ppt_ovf);
	put_ip(ppt_fup, resume_address);
}
