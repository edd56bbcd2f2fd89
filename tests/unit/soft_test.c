// SPDX-License-Identifier: GPL-2.0-only
/* The engine on the software unit: unmodified libipt must find the path that was executed. */
#include <intel-pt.h>

#include "pt/engine.h"
#include "pt/soft.h"
#include "ram.h"
#include "seeded.h"
#include "unit.h"
#include "vmm/decode.h"

#define TABLE 0x1000
#define MAIN_BUFFER 0x2000 /* the overflow page follows */
#define CODE_BASE 0xffffffff81fffe00ULL /* across a boundary of IP compression */
#define SLOTS 400
#define SLOT_BYTES 2
#define STEPS 40000

/* Every instruction is two bytes long in every mode, but for CALL, which takes three slots. */
static u8 code[SLOTS * SLOT_BYTES + INSN_MAX_BYTES];
static u64 starts[SLOTS];
static size_t start_count;

static struct soft_unit soft;
static struct pt_engine engine;
static u8 trace[STEPS * 64];
static size_t trace_size;
static u64 path[STEPS];
static size_t path_length;
static unsigned int gaps;

static u64 random_start(void)
{
	return starts[seeded_below(start_count)];
}

/* One instruction in so many is a branch that needs a packet. */
static void make_program(size_t packet_rarity)
{
	static const char *const quiet[] = { "\x89\xc0", "\x89\xc0", "\xeb", "\x2e\xe8" };
	static const char *const loud[] = { "\x74",	"\x74",	    "\x2e\xc3", "\x2e\xc3",
					    "\xff\xd0", "\xff\xe0", "\x2e\xcb", "\xcd\x80" };
	size_t at = 0;

	memset(code, 0, sizeof(code));
	for (start_count = 0; at < (SLOTS - 4) * SLOT_BYTES; start_count++) {
		const char *opcode = seeded_below(packet_rarity) ? quiet[seeded_below(4)] :
								   loud[seeded_below(8)];

		starts[start_count] = CODE_BASE + at;
		code[at] = opcode[0];
		code[at + 1] = opcode[1];
		at += code[at + 1] == 0xe8 ? 6 : 2;
	}
	memcpy(code + at, (u8[]){ 0xff, 0xe0 }, 2);

	for (size_t i = 0; i < start_count; i++) {
		u8 *insn = code + (starts[i] - CODE_BASE);
		size_t near = (i + start_count + seeded_below(21) - 10) % start_count;
		s32 distance = (s32)(starts[near == i ? (i + 1) % start_count : near] - starts[i]);

		if (insn[0] == 0xeb || insn[0] == 0x74)
			insn[1] = distance < -120 || distance > 120 ? 0 : distance - 2;
		else if (insn[1] == 0xe8)
			memcpy(insn + 2, &(s32){ distance - 6 }, 4);
	}
}

static void drain(void)
{
	u64 size = engine_drainable(&engine);

	assert_true(size < 2ULL * PAGE_4K);
	memcpy(trace + trace_size, ram + MAIN_BUFFER, size);
	trace_size += size;
	engine_drained(&engine);
}

static void start(void)
{
	static const u64 regions[] = { MAIN_BUFFER, MAIN_BUFFER + PAGE_4K };
	const struct topa_layout layout = { ram_words(TABLE), TABLE, regions, 1, 0 };

	engine = (struct pt_engine){ 0 };
	trace_size = path_length = gaps = 0;
	soft_init(&soft, &ram_memory, RAM_PHYS_BITS);
	assert_true(engine_attach(&engine, &soft.unit, &layout));
	assert_true(engine_start(&engine));
}

struct machine {
	u64 ip;
	enum code_mode mode;
	u64 stack[256];
	u8 top;
};

static void execute(struct machine *cpu)
{
	struct x86_insn decoded;
	struct flow_insn insn;
	u64 behind;

	assert_int_equal(x86_decode(&decoded, code + (cpu->ip - CODE_BASE), 15, cpu->mode), 0);
	insn = (struct flow_insn){ cpu->ip, (s32)decoded.immediate, decoded.length,
				   x86_branch_kind(&decoded) };
	behind = cpu->ip + insn.length;
	path[path_length++] = cpu->ip;

	if (insn.kind == BRANCH_CALL || insn.kind == BRANCH_CALL_INDIRECT)
		cpu->stack[++cpu->top] = behind;
	if (insn.kind == BRANCH_NONE || (insn.kind == BRANCH_COND && seeded_below(2)))
		cpu->ip = behind;
	else if (insn.kind <= BRANCH_COND)
		cpu->ip = behind + insn.displacement;
	else if (insn.kind == BRANCH_RETURN && cpu->stack[cpu->top] && seeded_below(20))
		cpu->ip = cpu->stack[cpu->top--];
	else
		cpu->ip = random_start();
	if (insn.kind == BRANCH_FAR)
		cpu->mode = seeded_below(2) ? MODE_32 : MODE_64;
	soft_retire(&soft, &insn, cpu->ip, cpu->mode);
}

static void run_program(void)
{
	struct machine cpu = { .ip = CODE_BASE, .mode = MODE_64 };

	while (path_length < STEPS) {
		size_t chance = seeded_below(2000);

		if (engine_check(&engine) == PTV_FLOW_PAUSED)
			drain();
		if (chance == 0)
			engine_cut(&engine);
		soft_seek(&soft, cpu.ip, cpu.mode);
		if (chance > 40) {
			execute(&cpu);
			continue;
		}
		cpu.ip = random_start();
		if (chance == 1) {
			soft_lose(&soft);
			gaps++;
		} else if (chance > 4) {
			soft_event(&soft, cpu.ip, cpu.mode);
		}
	}
	assert_true(engine_stop(&engine));
	drain();
}

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid, uint64_t ip, void *unused)
{
	(void)asid;
	(void)unused;
	if (ip - CODE_BASE >= sizeof(code) - INSN_MAX_BYTES)
		return -pte_nomap;
	memcpy(buffer, code + (ip - CODE_BASE), size);
	return (int)size;
}

static void check_with_libipt(void)
{
	struct pt_config config = { .size = sizeof(config),
				    .begin = trace,
				    .end = trace + trace_size };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	unsigned int overflows = 0;
	size_t decoded = 0;
	int status;

	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_event event;
		struct pt_insn insn;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			overflows += status >= 0 && event.type == ptev_overflow;
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status >= 0) {
			assert_true(decoded < path_length);
			assert_int_equal(insn.ip, path[decoded++]);
		}
	}
	pt_insn_free_decoder(decoder);
	assert_int_equal(status, -pte_eos);
	assert_int_equal(decoded, path_length);
	assert_int_equal(overflows, gaps);
}

static void libipt_finds_the_executed_path(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 24; seed++) {
		seeded_start(seed);
		make_program(2 + seed % 4 * 6);
		start();
		run_program();
		check_with_libipt();
		assert_true(engine.fills > 1);
	}
}

static void the_table_is_main_buffer_overflow_page_and_end(void **state)
{
	(void)state;
	start();
	assert_int_equal(ram_words(TABLE)[0], MAIN_BUFFER | PT_TOPA_INT);
	assert_int_equal(ram_words(TABLE)[1], MAIN_BUFFER + PAGE_4K);
	assert_int_equal(ram_words(TABLE)[2], TABLE | PT_TOPA_END);
}

static void a_unit_error_ends_the_trace(void **state)
{
	(void)state;
	start();
	ram_words(TABLE)[0] |= BIT(1);
	soft_seek(&soft, CODE_BASE, MODE_64);
	assert_int_equal(engine_check(&engine), PTV_FLOW_ERROR);
	assert_false(engine_start(&engine));
	assert_false(engine_stop(&engine));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libipt_finds_the_executed_path),
		cmocka_unit_test(the_table_is_main_buffer_overflow_page_and_end),
		cmocka_unit_test(a_unit_error_ends_the_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
