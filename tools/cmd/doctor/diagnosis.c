// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/diagnosis.h"

#include <ptvisor/control.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/colour.h"
#include "common/macros.h"
#include "common/message.h"

#define VERSION(major, minor) ((major)*1000UL + (minor))
#define OLDEST_KERNEL VERSION(6, 1)

/* What "ptvisor run" gives a guest by default. */
#define WANTED_LOCKABLE_MIB 256UL

struct report {
	FILE *out;
	const struct palette *colours;
	unsigned int obstacles;
};

enum weight {
	OBSTACLE,
	NOTE,
};

__attribute__((format(printf, 3, 4))) static void find(struct report *report, enum weight weight,
						       const char *format, ...)
{
	const struct palette *colours = report->colours;
	char text[PATH_MAX + 512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (weight == OBSTACLE)
		fprintf(report->out, "%sobstacle:%s ", colours->bad, colours->plain);
	else
		fprintf(report->out, "%snote:%s ", colours->warning, colours->plain);
	put_text(report->out, text);
	fputc('\n', report->out);
	report->obstacles += weight == OBSTACLE;
}

/* Returns whether anything that is done on this machine can help. */
static bool check_cpu(struct report *report, const struct facts *facts)
{
	if (strcmp(facts->vendor, "GenuineIntel") != 0) {
		find(report, OBSTACLE,
		     "this CPU is %s's, and ptvisor needs Intel's VMX; use the lab, or an Intel machine",
		     strcmp(facts->vendor, "AuthenticAMD") ? facts->vendor : "AMD");
		return false;
	}
	if (facts->vmx_too_old) {
		find(report, OBSTACLE,
		     "this CPU's VMX lacks EPT, unrestricted guests or the preemption timer; use the lab, or a newer machine");
		return false;
	}
	if (facts->enlightened_vmcs) {
		find(report, OBSTACLE,
		     "this virtual machine has Hyper-V's enlightened VMCS, which the module refuses; use the lab, or turn that off in its host (hv-evmcs in QEMU)");
		return false;
	}
	if (facts->kernel_has_vmx)
		return true;
	if (facts->virtual_machine)
		find(report, OBSTACLE,
		     "this is a virtual machine without VMX; turn nested virtualization on in its host");
	else if (facts->cpu_has_vmx)
		find(report, OBSTACLE,
		     "the firmware has turned VMX off; enable Intel Virtualization Technology (VT-x) in its set-up");
	else
		find(report, OBSTACLE, "this CPU has no VMX; use the lab, or another machine");
	return facts->virtual_machine || facts->cpu_has_vmx;
}

static void check_pt(struct report *report, const struct facts *facts)
{
	if (!facts->cpu_has_pt)
		find(report, NOTE, "%s; --flow uses the software unit, which is slower",
		     facts->virtual_machine ? "this virtual machine has no Intel PT" :
					      "this CPU has no Intel PT");
}

static unsigned long version_of(const char *release)
{
	char *end;
	unsigned long major = strtoul(release, &end, 10);

	return VERSION(major, *end == '.' ? strtoul(end + 1, NULL, 10) : 0);
}

static void check_kernel(struct report *report, const struct facts *facts)
{
	if (version_of(facts->release) < OLDEST_KERNEL)
		find(report, OBSTACLE, "Linux %s is too old; boot 6.1 or later", facts->release);
	else if (!facts->headers)
		find(report, OBSTACLE,
		     "this kernel's headers, which the module is built with, are missing; install linux-headers-%s",
		     facts->release);
	if (facts->missing_config)
		find(report, OBSTACLE,
		     "this kernel lacks %s; boot one that has it, such as Debian's",
		     facts->missing_config);
	if (facts->real_time)
		find(report, OBSTACLE, "this is a PREEMPT_RT kernel; boot an ordinary one");
	if (facts->fred)
		find(report, OBSTACLE, "this kernel uses FRED; boot it with fred=off");
}

static void check_signing(struct report *report, const struct facts *facts)
{
	if (facts->signatures_enforced || facts->secure_boot)
		find(report, OBSTACLE,
		     "%s lets only signed modules load; sign ptvisor.ko with the kernel's sign-file, and enrol the key with 'mokutil --import'",
		     facts->secure_boot ? "Secure Boot" : "this kernel");
}

static void tell_how_to_load(struct report *report, const struct facts *facts)
{
	if (facts->module_installed)
		find(report, OBSTACLE, "the module is not loaded; run 'sudo modprobe ptvisor'");
	else if (facts->ptvisor.installed)
		find(report, OBSTACLE,
		     "the module is not built for this kernel; install the package ptvisor-dkms, or give 'sudo dkms install' the folder %s/" INSTALLED_MODULE_SOURCE
		     "; then run 'sudo modprobe ptvisor'",
		     facts->ptvisor.library);
	else
		find(report, OBSTACLE,
		     "the module is not loaded; run 'make module-native', then 'sudo insmod build/module/native/ptvisor.ko'");
}

static void check_permissions(struct report *report, const struct facts *facts)
{
	if (facts->vm_device != DEVICE_USABLE || facts->control_device != DEVICE_USABLE)
		find(report, OBSTACLE,
		     "this user may not open %s; use sudo, or join a trusted group that has access to both devices, as the package ptvisor-dkms gives the group ptvisor",
		     facts->vm_device == DEVICE_USABLE ? PTV_CONTROL_DEVICE : PTV_VM_DEVICE);
	if (!facts->root && facts->lockable_bytes / MIB < WANTED_LOCKABLE_MIB)
		find(report, NOTE,
		     "this user may lock %lu MiB, so a guest fails once it has touched more; raise memlock in /etc/security/limits.conf",
		     (unsigned long)(facts->lockable_bytes / MIB));
}

bool diagnose(const struct facts *facts, FILE *out)
{
	struct report report = { .out = out, .colours = palette_for(out) };

	/* A module that has loaded has passed every other check. */
	if (facts->vm_device != DEVICE_ABSENT) {
		check_permissions(&report, facts);
		check_pt(&report, facts);
	} else if (check_cpu(&report, facts)) {
		check_kernel(&report, facts);
		check_signing(&report, facts);
		tell_how_to_load(&report, facts);
		check_pt(&report, facts);
	}
	fprintf(out, "%sGuests run %s.%s\n",
		report.obstacles ? report.colours->strong : report.colours->good,
		report.obstacles ? "in the lab, an emulated Intel machine" : "on this machine",
		report.colours->plain);
	return !report.obstacles;
}
