// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/facts.h"

#include <cpuid.h>
#include <errno.h>
#include <limits.h>
#include <ptvisor/control.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/macros.h"

#define LEAF_1_ECX_VMX (1U << 5)
#define LEAF_1_ECX_HYPERVISOR (1U << 31)
#define LEAF_7_EBX_PT (1U << 25)

#define LEAF_HYPERV_INTERFACE 0x40000001
#define LEAF_HYPERV_ADVICE 0x40000004
#define HYPERV_SIGNATURE 0x31237648 /* "Hv#1" */
#define HYPERV_ENLIGHTENED_VMCS (1U << 14)

/* An EFI variable's file starts with four bytes of attributes. */
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_VALUE_OFFSET 4

struct path {
	char text[PATH_MAX];
};

static struct path under(const char *root, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s%s", root, name);
	return path;
}

static bool exists(const char *root, const char *name)
{
	return !access(under(root, name).text, F_OK);
}

/* The first line that has this start, for free(), or NULL. */
static char *find_line(const char *root, const char *name, const char *start)
{
	FILE *file = fopen(under(root, name).text, "re");
	char *line = NULL;
	bool found = false;
	size_t room;

	if (!file)
		return NULL;
	while (!found && getline(&line, &room, file) > 0)
		found = !strncmp(line, start, strlen(start));
	fclose(file);
	if (found)
		return line;
	free(line);
	return NULL;
}

static bool has_word(const char *root, const char *name, const char *line_start, const char *wanted)
{
	char *line = find_line(root, name, line_start);
	bool found = false;

	for (char *rest = line; rest && !found;)
		found = !strcmp(strsep(&rest, " \t\n"), wanted);
	free(line);
	return found;
}

static bool cpu_has(const char *root, const char *line_start, const char *flag)
{
	return has_word(root, "/proc/cpuinfo", line_start, flag);
}

static bool secure_boot_is_on(const char *root)
{
	FILE *file = fopen(under(root, SECURE_BOOT).text, "re");
	uint8_t bytes[EFI_VALUE_OFFSET + 1];
	bool on;

	if (!file)
		return false;
	on = fread(bytes, sizeof(bytes), 1, file) && bytes[EFI_VALUE_OFFSET];
	fclose(file);
	return on;
}

static enum device_access access_to(const char *root, const char *device)
{
	if (!eaccess(under(root, device).text, R_OK | W_OK))
		return DEVICE_USABLE;
	return errno == ENOENT ? DEVICE_ABSENT : DEVICE_DENIED;
}

/* Where DKMS puts it, compressed or not. */
static bool module_is_installed(const char *root, const char *release)
{
	char name[NAME_MAX];
	char *line;
	bool found;

	snprintf(name, sizeof(name), "/lib/modules/%s/modules.dep", release);
	line = find_line(root, name, "updates/dkms/ptvisor.ko");
	found = line;
	free(line);
	return found;
}

/* Built in, or as a module. */
static bool is_configured(const char *root, const char *config, const char *option)
{
	char start[NAME_MAX];
	char *line;
	bool found;

	snprintf(start, sizeof(start), "%s=", option);
	line = find_line(root, config, start);
	found = line;
	free(line);
	return found;
}

/* What compat.h asks of the kernel. */
static void read_config(struct facts *facts, const char *root)
{
	static const char *const needed[] = { "CONFIG_KVM", "CONFIG_RELAY", "CONFIG_DEBUG_FS" };
	char config[NAME_MAX];

	snprintf(config, sizeof(config), "/lib/modules/%s/build/.config", facts->release);
	facts->real_time = is_configured(root, config, "CONFIG_PREEMPT_RT");
	facts->missing_config = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(needed) && exists(root, config); i++)
		if (!is_configured(root, config, needed[i]))
			facts->missing_config = needed[i];
}

void facts_read_files(struct facts *facts, const char *root)
{
	const char *lockdown = "/sys/kernel/security/lockdown";
	char headers[NAME_MAX];

	facts->kernel_has_vmx = cpu_has(root, "flags", "vmx");
	facts->fred = cpu_has(root, "flags", "fred");
	facts->vmx_too_old =
		facts->kernel_has_vmx && !(cpu_has(root, "vmx flags", "ept") &&
					   cpu_has(root, "vmx flags", "unrestricted_guest") &&
					   cpu_has(root, "vmx flags", "preemption_timer"));

	snprintf(headers, sizeof(headers), "/lib/modules/%s/build/Makefile", facts->release);
	facts->headers = exists(root, headers);
	facts->module_installed = module_is_installed(root, facts->release);
	read_config(facts, root);

	facts->secure_boot = secure_boot_is_on(root);
	facts->signatures_enforced =
		has_word(root, "/sys/module/module/parameters/sig_enforce", "", "Y") ||
		has_word(root, lockdown, "", "[integrity]") ||
		has_word(root, lockdown, "", "[confidentiality]");

	facts->vm_device = access_to(root, PTV_VM_DEVICE);
	facts->control_device = access_to(root, PTV_CONTROL_DEVICE);
}

static bool has_enlightened_vmcs(void)
{
	unsigned int interface, advice, ebx, ecx, edx;

	__cpuid(LEAF_HYPERV_INTERFACE, interface, ebx, ecx, edx);
	__cpuid(LEAF_HYPERV_ADVICE, advice, ebx, ecx, edx);
	return interface == HYPERV_SIGNATURE && (advice & HYPERV_ENLIGHTENED_VMCS);
}

static void read_cpuid(struct facts *facts)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0, eax, ebx, ecx, edx);
	memcpy(facts->vendor, (unsigned int[]){ ebx, edx, ecx }, VENDOR_BYTES);
	__cpuid(1, eax, ebx, ecx, edx);
	facts->cpu_has_vmx = ecx & LEAF_1_ECX_VMX;
	facts->virtual_machine = ecx & LEAF_1_ECX_HYPERVISOR;
	facts->enlightened_vmcs = facts->virtual_machine && has_enlightened_vmcs();
	facts->cpu_has_pt =
		__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & LEAF_7_EBX_PT);
}

int facts_gather(struct facts *facts)
{
	struct utsname names;
	struct rlimit lockable;

	uname(&names);
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	*facts = (struct facts){ .root = !geteuid(), .lockable_bytes = lockable.rlim_cur };
	memcpy(facts->release, names.release, sizeof(facts->release));
	read_cpuid(facts);
	facts_read_files(facts, "");
	return installation_find(&facts->ptvisor);
}
