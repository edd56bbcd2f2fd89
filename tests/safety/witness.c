// SPDX-License-Identifier: GPL-2.0-only
#include "witness.h"

#include <asm/ldt.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/io.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "system/check.h"
#include "unit/seeded.h"

#define XSAVE_BYTES 4096
#define XSAVE_HEADER 512
#define XSAVE_EXTENDED 576
#define FPU_COMPONENTS 0xe7 /* x87, SSE, AVX and the three of AVX-512 */
#define ROUND_TO_ZERO 0x6000

#define LDT_WRITE 1
#define LDT_SELECTOR 7 /* entry 0, for ring 3 */
#define LDT_LIMIT 0x1234
#define GS_BASE 0x123456789000UL
#define IDLE_PORT 0x80
#define WATCHPOINTS 4
#define TSC_AUX_CPU 0xfff

struct xsave_area {
	union {
		struct user_fpregs_struct legacy;
		uint8_t bytes[XSAVE_BYTES];
	};
} __attribute__((aligned(64)));

struct system_state {
	uint64_t fs_base, gs_base, xcr0;
	uint32_t ldt_entry_limit;
	uint16_t ds, es, fs, gs, gdt_limit, idt_limit;
};

static struct xsave_area fpu;
static struct system_state system_state;
static volatile uint64_t watched[WATCHPOINTS];
static int watchpoints[WATCHPOINTS];

static uint64_t xcr0(void)
{
	uint32_t low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (uint64_t)high << 32 | low;
}

static struct system_state read_system_state(void)
{
	struct system_state state = { .xcr0 = xcr0() };
	uint16_t gdt[5], idt[5];

	asm volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
		     : "=m"(state.ds), "=m"(state.es), "=m"(state.fs), "=m"(state.gs));
	asm volatile("rdfsbase %0; rdgsbase %1" : "=r"(state.fs_base), "=r"(state.gs_base));
	asm volatile("lsl %1, %0" : "+r"(state.ldt_entry_limit) : "r"(LDT_SELECTOR) : "cc");
	asm volatile("sgdt %0; sidt %1" : "=m"(gdt), "=m"(idt));
	state.gdt_limit = gdt[0];
	state.idt_limit = idt[0];
	inb(IDLE_PORT); /* faults if the TSS has lost its I/O bitmap */
	return state;
}

/* The compiler must keep nothing in the registers that this replaces. */
static __attribute__((noipa, target("general-regs-only"))) long
ioctl_with_fpu(long fd, unsigned long request, uintptr_t argument, struct xsave_area *after)
{
	long result = SYS_ioctl;

	asm volatile("xrstor64 %0" : : "m"(fpu), "a"(FPU_COMPONENTS), "d"(0));
	asm volatile("syscall"
		     : "+a"(result)
		     : "D"(fd), "S"(request), "d"(argument)
		     : "rcx", "r11", "memory");
	asm volatile("xsave64 %0" : "+m"(*after) : "a"(FPU_COMPONENTS), "d"(0));
	return result;
}

static void fill(void *bytes, size_t size)
{
	while (size--)
		((uint8_t *)bytes)[size] = seeded_bits();
}

static void choose_fpu_state(void)
{
	static struct xsave_area as_saved;
	const uint64_t components = xcr0() & FPU_COMPONENTS;

	asm volatile("xsave64 %0" : "+m"(fpu) : "a"(FPU_COMPONENTS), "d"(0));
	fill(fpu.legacy.st_space, sizeof(fpu.legacy.st_space));
	fill(fpu.legacy.xmm_space, sizeof(fpu.legacy.xmm_space));
	fill(fpu.bytes + XSAVE_EXTENDED, XSAVE_BYTES - XSAVE_EXTENDED);
	fpu.legacy.mxcsr |= ROUND_TO_ZERO;
	memcpy(fpu.bytes + XSAVE_HEADER, &components, sizeof(components));

	/* A trip through the CPU drops the bytes that belong to no register. */
	ioctl_with_fpu(-1, 0, 0, &as_saved);
	assert_memory_equal(as_saved.legacy.xmm_space, fpu.legacy.xmm_space,
			    sizeof(fpu.legacy.xmm_space));
	fpu = as_saved;
}

static void choose_segments(void)
{
	const struct user_desc entry = { .limit = LDT_LIMIT, .seg_32bit = 1 };
	uint64_t thread_data;

	assert_return_code(syscall(SYS_modify_ldt, LDT_WRITE, &entry, sizeof(entry)), errno);
	assert_return_code(ioperm(IDLE_PORT, 1, 1), errno);
	asm volatile("rdfsbase %0\n"
		     "mov %1, %%ds; mov %1, %%es; mov %1, %%fs; mov %1, %%gs\n"
		     "wrfsbase %0; wrgsbase %2"
		     : "=&r"(thread_data)
		     : "r"(LDT_SELECTOR), "r"(GS_BASE));
	system_state = read_system_state();
	assert_int_equal(system_state.ldt_entry_limit, LDT_LIMIT);
}

void witness_start(void)
{
	choose_fpu_state();
	choose_segments();
	for (unsigned int i = 0; i < WATCHPOINTS; i++) {
		struct perf_event_attr event = {
			.type = PERF_TYPE_BREAKPOINT,
			.size = sizeof(event),
			.bp_type = HW_BREAKPOINT_W,
			.bp_addr = (uintptr_t)&watched[i],
			.bp_len = sizeof(watched[i]),
		};

		watchpoints[i] = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
		assert_return_code(watchpoints[i], errno);
	}
}

long witness_ioctl(int fd, unsigned long request, uintptr_t argument)
{
	static struct xsave_area after;
	long result = ioctl_with_fpu(fd, request, argument, &after);
	struct system_state state = read_system_state();

	/* cmocka's own comparison takes a byte at a time. */
	if (memcmp(after.bytes, fpu.bytes, XSAVE_BYTES))
		assert_memory_equal(after.bytes, fpu.bytes, XSAVE_BYTES);
	assert_memory_equal(&state, &system_state, sizeof(state));
	return result;
}

void witness_check(void)
{
	unsigned int before, after, aux;

	for (unsigned int i = 0; i < WATCHPOINTS; i++) {
		uint64_t writes = ++watched[i], hits;

		assert_int_equal(read(watchpoints[i], &hits, sizeof(hits)), sizeof(hits));
		assert_int_equal(hits, writes);
	}

	do {
		syscall(SYS_getcpu, &before, NULL, NULL);
		__builtin_ia32_rdtscp(&aux);
		syscall(SYS_getcpu, &after, NULL, NULL);
	} while (before != after);
	assert_int_equal(aux & TSC_AUX_CPU, before);
}
