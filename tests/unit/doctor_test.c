// SPDX-License-Identifier: GPL-2.0-only
/* ptvisor doctor, on machines that are made up here. */
#include <stdlib.h>
#include <sys/stat.h>

#include "cmd/doctor/diagnosis.h"
#include "scratch.h"

static const struct facts ready_to_load = {
	.vendor = "GenuineIntel",
	.cpu_has_vmx = true,
	.cpu_has_pt = true,
	.kernel_has_vmx = true,
	.release = "6.12.9+bpo-amd64",
	.headers = true,
	.root = true,
};

static unsigned int count_of(const char *part)
{
	unsigned int count = 0;

	for (const char *at = captured.out; (at = strstr(at, part)); at++)
		count++;
	return count;
}

static void expect(const struct facts *facts, unsigned int obstacles, const char *words)
{
	bool native;

	capture_begin();
	native = diagnose(facts, stdout);
	capture_end();
	assert_contains(captured.out, words);
	assert_int_equal(count_of("obstacle: "), obstacles);
	assert_int_equal(native, !obstacles);
}

/* One fact of a machine that lacks only the module. */
#define EXPECT_WITH(field, value, obstacles, words) \
	do {                                        \
		struct facts facts = ready_to_load; \
                                                    \
		facts.field = value;                \
		expect(&facts, obstacles, words);   \
	} while (0)

static void each_obstacle_has_one_line(void **state)
{
	(void)state;
	expect(&ready_to_load, 1, "insmod");
	EXPECT_WITH(module_installed, true, 1, "not loaded; run 'sudo modprobe ptvisor'");
	EXPECT_WITH(ptvisor.installed, true, 1, "install the package ptvisor-dkms");
	EXPECT_WITH(kernel_has_vmx, false, 2, "the firmware has turned VMX off");
	EXPECT_WITH(vmx_too_old, true, 1, "lacks EPT");
	EXPECT_WITH(headers, false, 2, "install linux-headers-6.12.9+bpo-amd64");
	EXPECT_WITH(fred, true, 2, "fred=off");
	EXPECT_WITH(enlightened_vmcs, true, 1, "Hyper-V's enlightened VMCS");
	EXPECT_WITH(missing_config, "CONFIG_KVM", 2, "lacks CONFIG_KVM;");
	EXPECT_WITH(real_time, true, 2, "PREEMPT_RT");
	EXPECT_WITH(secure_boot, true, 2, "Secure Boot lets only signed");
	EXPECT_WITH(signatures_enforced, true, 2, "this kernel lets only signed");
}

static void amd_gets_no_advice_that_cannot_help(void **state)
{
	struct facts facts = { .vendor = "AuthenticAMD", .release = "7.0.0", .secure_boot = true };

	(void)state;
	expect(&facts, 1, "AMD's");
}

static void nesting_without_pt_is_only_a_note(void **state)
{
	struct facts facts = ready_to_load;

	(void)state;
	facts.virtual_machine = true;
	facts.cpu_has_pt = false;
	facts.vm_device = facts.control_device = DEVICE_USABLE;
	expect(&facts, 0, "note: this virtual machine has no Intel PT");
	facts.vm_device = DEVICE_ABSENT;
	facts.cpu_has_vmx = facts.kernel_has_vmx = false;
	expect(&facts, 2, "turn nested virtualization on");
}

static void kernel_versions_compare_as_numbers(void **state)
{
	static const struct {
		const char *release, *words;
		unsigned int obstacles;
	} cases[] = {
		{ "5.15.0", "too old", 2 }, { "6.1.0-28-amd64", "insmod", 1 },
		{ "6.2", "insmod", 1 },	    { "6.18.44", "insmod", 1 },
		{ "6.0.19", "too old", 2 }, { "7.0.1", "insmod", 1 },
	};
	struct facts facts = ready_to_load;

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		snprintf(facts.release, sizeof(facts.release), "%s", cases[i].release);
		expect(&facts, cases[i].obstacles, cases[i].words);
	}
}

static void a_user_is_told_of_permissions(void **state)
{
	struct facts facts = ready_to_load;

	(void)state;
	facts.root = false;
	facts.lockable_bytes = 8 << 20;
	facts.vm_device = DEVICE_USABLE;
	facts.control_device = DEVICE_DENIED;
	expect(&facts, 1, "may not open /dev/ptvisor-trace;");
	facts.control_device = DEVICE_USABLE;
	expect(&facts, 0, "may lock 8 MiB");
}

static void put_file(const char *path, const char *text)
{
	char *folder = strdupa(path);

	for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(folder, 0700);
	}
	write_text(path, text);
}

static void facts_come_from_the_kernels_files(void **state)
{
	struct facts facts = { .release = "6.1.0" };

	(void)state;
	put_file("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu vmxe fredx\n");
	put_file("sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
	facts_read_files(&facts, ".");
	assert_false(facts.kernel_has_vmx || facts.fred || facts.headers || facts.secure_boot ||
		     facts.signatures_enforced || facts.real_time || facts.module_installed);
	assert_null(facts.missing_config);
	assert_int_equal(facts.vm_device, DEVICE_ABSENT);

	put_file("proc/cpuinfo",
		 "flags\t\t: fpu fred vmx\nvmx flags\t: preemption_timer ept unrestricted_guest\n");
	put_file("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	put_file("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
		 "attr\1");
	put_file("lib/modules/6.1.0/build/Makefile", "");
	put_file("lib/modules/6.1.0/build/.config",
		 "CONFIG_KVM_GUEST=y\n# CONFIG_KVM is not set\nCONFIG_RELAY=y\nCONFIG_DEBUG_FS=y\n"
		 "CONFIG_PREEMPT_RT=y\n");
	put_file("lib/modules/6.1.0/modules.dep", "kernel/a.ko:\nupdates/dkms/ptvisor.ko.xz:\n");
	put_file("dev/ptvisor", "");
	facts_read_files(&facts, ".");
	assert_true(facts.kernel_has_vmx && facts.fred && facts.headers && facts.secure_boot &&
		    facts.signatures_enforced && facts.real_time && facts.module_installed);
	assert_false(facts.vmx_too_old);
	assert_string_equal(facts.missing_config, "CONFIG_KVM");
	assert_int_equal(facts.vm_device, DEVICE_USABLE);

	put_file("lib/modules/6.1.0/build/.config",
		 "CONFIG_KVM=m\nCONFIG_RELAY=y\nCONFIG_DEBUG_FS=y\n");
	facts_read_files(&facts, ".");
	assert_null(facts.missing_config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(each_obstacle_has_one_line),
		scratch_test(amd_gets_no_advice_that_cannot_help),
		scratch_test(nesting_without_pt_is_only_a_note),
		scratch_test(kernel_versions_compare_as_numbers),
		scratch_test(a_user_is_told_of_permissions),
		scratch_test(facts_come_from_the_kernels_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
