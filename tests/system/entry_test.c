// SPDX-License-Identifier: GPL-2.0-only
/* Runs inside the lab: the module's checker of VM entries against Bochs' own checks. */
#include <asm/processor-flags.h>
#include <asm/vmx.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <unistd.h>

#include "ptvisor/control.h"
#include "text.h"
#include "vm.h"

#define PARAMETERS "/sys/module/ptvisor/parameters/"
#define CODE 0x1000
#define HALTS_BYTES 0x110000 /* all that real mode reaches */
#define EMPTY_TABLE 0x200000
#define EFER_LONG_MODE 0x500
#define READ_KERNEL_LOG 3
#define BAD_GUEST_STATE (VMX_EXIT_REASONS_FAILED_VMENTRY | EXIT_REASON_INVALID_STATE)
#define MIXED_STATES 1500

enum mode {
	REAL,
	V86,
	PROTECTED,
	PAE,
	LONG,
	MODES
};

struct guest_state {
	struct kvm_regs regs;
	struct kvm_sregs sregs;
	struct kvm_vcpu_events events;
};

static struct vm vm;
static struct vcpu *unchecked, *checked;
static struct kvm_sregs at_reset;
static int broken_rule_file;

static struct tally {
	char rule[32];
	unsigned int refused, let_through; /* by Bochs */
} tallies[64];
static unsigned int accepted, bochs_too_strict, unexplained;

static struct vcpu *add_vcpu(const char *check_entries)
{
	int fd = open(PARAMETERS "check_entries", O_WRONLY);

	assert_int_equal(write(fd, check_entries, 1), 1);
	close(fd);
	return vm_add_vcpu(&vm);
}

static int set_up(void **state)
{
	(void)state;
	vm_create(&vm, PTV_VM_DEVICE);
	memset(vm.ram, OPCODE_HLT, HALTS_BYTES);
	unchecked = add_vcpu("0");
	checked = add_vcpu("1");
	assert_ioctl(checked->fd, KVM_GET_SREGS, &at_reset);
	broken_rule_file = open(PARAMETERS "broken_rule", O_RDONLY);
	return broken_rule_file < 0;
}

static struct kvm_segment *segment(struct guest_state *state, unsigned int number)
{
	struct kvm_sregs *s = &state->sregs;
	struct kvm_segment *all[] = { &s->cs, &s->ss, &s->ds, &s->es,
				      &s->fs, &s->gs, &s->tr, &s->ldt };

	return all[number];
}

/* It halts at once, or has no IDT for its first fault. */
static struct guest_state valid_state(enum mode mode)
{
	struct guest_state state = {
		.regs = { .rip = CODE, .rsp = 2 * CODE, .rflags = X86_EFLAGS_FIXED },
		.sregs = at_reset,
		.events.flags = KVM_VCPUEVENT_VALID_SHADOW,
	};

	for (unsigned int i = 0; i < 6; i++)
		*segment(&state, i) = (struct kvm_segment){
			.limit = mode >= PROTECTED ? UINT32_MAX : UINT16_MAX,
			.type = i || mode == V86 ? 3 : 11,
			.dpl = mode == V86 ? 3 : 0,
			.present = 1,
			.s = 1,
			.g = mode >= PROTECTED,
			.db = mode == PROTECTED || mode == PAE,
			.l = !i && mode == LONG,
		};
	state.sregs.idt.limit = 0;
	state.sregs.cr0 = (mode >= V86 ? X86_CR0_PE : 0) | (mode >= PAE ? X86_CR0_PG : 0);
	state.sregs.cr3 = EMPTY_TABLE;
	state.sregs.cr4 = mode >= PAE ? X86_CR4_PAE : 0;
	state.sregs.efer = mode == LONG ? EFER_LONG_MODE : 0;
	state.regs.rflags |= mode == V86 ? X86_EFLAGS_VM : 0;
	return state;
}

static const uint64_t addresses[] = { 0x10, 1ULL << 32, 1ULL << 47, 1ULL << 48, ~0ULL << 47 };
static const uint32_t limits[] = { 0xfffe, 0xfffff, 0x100000, 0xfffff7ff };

/* Whether the change of this number is among the next count. If not, those are passed over. */
static bool among(unsigned int *number, unsigned int count)
{
	if (*number < count)
		return true;
	*number -= count;
	return false;
}

#define SEGMENT_CHANGES (16 + 4 + 4 + 6 + ARRAY_SIZE(addresses) + ARRAY_SIZE(limits))

static void change_segment(struct kvm_segment *s, unsigned int n)
{
	uint8_t *flags[] = { &s->s, &s->present, &s->l, &s->db, &s->g, &s->avl };

	if (among(&n, 16))
		s->type = n;
	else if (among(&n, 4))
		s->dpl = n;
	else if (among(&n, 4))
		s->selector = 1 + n;
	else if (among(&n, ARRAY_SIZE(flags)))
		*flags[n] ^= 1;
	else if (among(&n, ARRAY_SIZE(addresses)))
		s->base = addresses[n];
	else
		s->limit = limits[n];
}

static const uint8_t vectors[] = { 1, 3, 6, 8, 13, 17, 21 };

#define EVENT_CHANGES (3 * 8 * 3 + 2 * ARRAY_SIZE(vectors))

static void change_events(struct guest_state *state, unsigned int n)
{
	struct kvm_vcpu_events *events = &state->events;

	if (among(&n, 2 * ARRAY_SIZE(vectors))) {
		events->exception.injected = true;
		events->exception.nr = vectors[n / 2];
		events->exception.has_error_code = n % 2;
		events->exception.error_code = 0x8001;
		return;
	}
	state->regs.rflags |= (n & 1 ? X86_EFLAGS_IF : 0) | (n & 2 ? X86_EFLAGS_TF : 0);
	events->nmi.masked = !!(n & 4);
	events->interrupt.shadow = n / 8 % 3;
	events->interrupt.nr = 0x20;
	events->interrupt.injected = n / 24 == 1;
	events->nmi.injected = n / 24 == 2;
}

#define CHANGES (8 * SEGMENT_CHANGES + EVENT_CHANGES + 64 + 3 * ARRAY_SIZE(addresses))

static void change(struct guest_state *state, unsigned int n)
{
	__u64 *places[] = { &state->regs.rip, &state->sregs.gdt.base, &state->sregs.idt.base };

	if (among(&n, 8 * SEGMENT_CHANGES))
		change_segment(segment(state, n % 8), n / 8);
	else if (among(&n, EVENT_CHANGES))
		change_events(state, n);
	else if (among(&n, 64))
		state->regs.rflags ^= 1ULL << n;
	else
		*places[n % 3] = addresses[n / 3];
}

/* Gives the code of the failure, or 0. */
static uint64_t enter(struct vcpu *vcpu, const struct guest_state *state)
{
	/* Another RIP drops what the last run left unfinished. */
	assert_ioctl(vcpu->fd, KVM_SET_REGS, &(struct kvm_regs){ .rip = UINT64_MAX });
	assert_ioctl(vcpu->fd, KVM_SET_SREGS, &state->sregs);
	assert_ioctl(vcpu->fd, KVM_SET_REGS, &state->regs);
	assert_ioctl(vcpu->fd, KVM_SET_VCPU_EVENTS, &state->events);
	assert_ioctl(vcpu->fd, KVM_RUN, 0);
	if (vcpu->run->exit_reason != KVM_EXIT_FAIL_ENTRY)
		return 0;
	return vcpu->run->fail_entry.hardware_entry_failure_reason;
}

/* NULL if the checker finds nothing wrong with the last entry that failed. */
static struct tally *tally_of_broken_rule(void)
{
	struct tally *tally = tallies;
	char rule[sizeof(tally->rule)] = "";

	assert_true(pread(broken_rule_file, rule, sizeof(rule) - 1, 0) > 0);
	*strchrnul(rule, '\n') = 0;
	if (!*rule)
		return NULL;
	while (*tally->rule && strcmp(tally->rule, rule))
		assert_true(++tally < tallies + ARRAY_SIZE(tallies) - 1);
	memcpy(tally->rule, rule, sizeof(rule));
	return tally;
}

/* The manual ties the DPL of CS to that of SS. Bochs ties it to the RPL of CS. */
static bool bochs_is_strict(const struct guest_state *state)
{
	const struct kvm_segment *cs = &state->sregs.cs;
	unsigned int rpl = cs->selector & 3;

	return cs->type >= 12 ? rpl < cs->dpl : cs->type >= 8 && rpl != cs->dpl;
}

static bool bochs_is_lenient(const struct guest_state *state, const char *rule)
{
	static const char *const of_ss[] = { "ss-type", "segment-kind", "segment-granularity",
					     "base-32" };
	const struct kvm_sregs *sregs = &state->sregs;

	/* In 64-bit code it passes over an SS whose selector is null, even a usable one. */
	for (size_t i = 0; i < ARRAY_SIZE(of_ss); i++)
		if (!strcmp(rule, of_ss[i]))
			return sregs->efer && sregs->cs.l && !(sregs->ss.selector & ~3);
	if (!strcmp(rule, "cs-dpl") || !strcmp(rule, "cs-conforming-dpl"))
		return !bochs_is_strict(state);
	return !strcmp(rule, "nmi-blocked") || !strcmp(rule, "rip-64");
}

static void compare(enum mode mode, const unsigned int *changes, unsigned int count)
{
	struct guest_state state = valid_state(mode);
	uint64_t by_bochs, with_checker;
	struct tally *tally;

	for (unsigned int i = 0; i < count; i++)
		change(&state, changes[i]);
	by_bochs = enter(unchecked, &state);
	tally = by_bochs ? tally_of_broken_rule() : NULL;
	with_checker = enter(checked, &state);

	if (with_checker && !by_bochs)
		tally = tally_of_broken_rule();

	if (!by_bochs && !with_checker) {
		accepted++;
	} else if (tally && by_bochs == with_checker) {
		tally->refused++;
	} else if (tally && !by_bochs && bochs_is_lenient(&state, tally->rule)) {
		tally->let_through++;
	} else if (!tally && by_bochs == BAD_GUEST_STATE && bochs_is_strict(&state)) {
		bochs_too_strict++;
	} else {
		print_message(
			"mode %d, changes %u to %u: Bochs gives %#lx, the checker %#lx for %s\n",
			mode, changes[0], changes[count - 1], by_bochs, with_checker,
			tally ? tally->rule : "no rule");
		unexplained++;
	}
}

/* The first failure is within the log's rate limit. */
static void the_log_names_the_rule_before_the_dump(void **unused)
{
	struct guest_state state = valid_state(LONG);
	static char log[1 << 16];
	const char *rule;

	(void)unused;
	state.sregs.tr.type = 9;
	assert_int_equal(enter(unchecked, &state), BAD_GUEST_STATE);
	assert_true(klogctl(READ_KERNEL_LOG, log, sizeof(log) - 1) > 0);
	assert_contains(log, "Broken rule tr-type (SDM, \"Checks on Guest Segment Registers\")");
	rule = strstr(log, "Broken rule");
	assert_contains(rule, "TR must be a busy TSS");
	assert_contains(rule, "GUEST_TR_AR_BYTES            0x89\n");
	assert_contains(rule, "GUEST_RIP ");
	assert_int_equal(text_count(log, "Broken rule"), 1);
}

static void valid_states_enter(void **unused)
{
	(void)unused;
	for (enum mode mode = REAL; mode < MODES; mode++) {
		struct guest_state state = valid_state(mode);

		assert_int_equal(enter(unchecked, &state), 0);
		assert_int_equal(enter(checked, &state), 0);
	}
}

static void they_differ_only_where_bochs_leaves_the_manual(void **unused)
{
	unsigned short seed[3] = { 13 };
	unsigned int rules = 0;

	(void)unused;
	for (unsigned int n = 0; n < MODES * CHANGES; n++)
		compare(n % MODES, &(unsigned int){ n / MODES }, 1);
	for (unsigned int n = 0; n < MIXED_STATES; n++) {
		unsigned int changes[2];

		/* In turn: any two, and two of one segment or of CS and SS, which rules tie together. */
		changes[0] = nrand48(seed) % (n % 2 ? CHANGES : 8 * SEGMENT_CHANGES);
		changes[1] = nrand48(seed) % (n % 2 ? CHANGES : 8 * SEGMENT_CHANGES);
		if (!(n % 2))
			changes[1] = changes[1] / 8 * 8 +
				     (changes[0] % 8 < 2 ? changes[1] % 2 : changes[0] % 8);
		compare(n % MODES, changes, ARRAY_SIZE(changes));
	}

	print_message("both accept %u states, and only Bochs refuses %u\n", accepted,
		      bochs_too_strict);
	print_message("%-24s both refuse  only the checker\n", "rule");
	for (const struct tally *tally = tallies; *tally->rule; tally++, rules++)
		print_message("%-24s %11u %17u\n", tally->rule, tally->refused, tally->let_through);
	assert_int_equal(unexplained, 0);
	assert_true(accepted > 1000 && rules >= 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_log_names_the_rule_before_the_dump),
		cmocka_unit_test(valid_states_enter),
		cmocka_unit_test(they_differ_only_where_bochs_leaves_the_manual),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
