// SPDX-License-Identifier: GPL-2.0-only
#include "launch/qemu_flags.h"

#include <string.h>

#include "common/message.h"

struct qemu_settings {
	bool kvm, split, smm;
	bool elsewhere; /* a file may have the rest */
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

bool is_qemu(const char *path)
{
	const char *name = basename(path);

	return starts_with(name, "qemu-system-") || !strcmp(name, "qemu-kvm") ||
	       !strcmp(name, "kvm");
}

/* One of the comma-separated properties of -accel or -machine. The last word counts. */
static void take_property(struct qemu_settings *settings, const char *property)
{
	const char *equals = strchr(property, '=');
	const char *value = equals ? equals + 1 : property;

	if (starts_with(property, "kernel-irqchip=") || starts_with(property, "kernel_irqchip="))
		settings->split = !strcmp(value, "split");
	else if (starts_with(property, "smm="))
		settings->smm = !strcmp(value, "on");
	else if (!equals || starts_with(property, "accel="))
		settings->kvm |= starts_with(value, "kvm");
}

static void take_option(struct qemu_settings *settings, const char *option, const char *value)
{
	option += starts_with(option, "--");
	settings->kvm |= !strcmp(option, "-enable-kvm");
	settings->elsewhere |= !strcmp(option, "-readconfig");
	if (!value || (strcmp(option, "-accel") != 0 && strcmp(option, "-machine") != 0 &&
		       strcmp(option, "-M") != 0))
		return;
	for (char *rest = strdupa(value); rest;)
		take_property(settings, strsep(&rest, ","));
}

int qemu_check_flags(char *const argv[])
{
	struct qemu_settings settings = { .kvm = strstr(basename(argv[0]), "kvm") };

	for (char *const *word = argv + 1; *word; word++)
		take_option(&settings, word[0], word[1]);
	if (settings.elsewhere)
		return 0;
	if (!settings.kvm)
		return fail("this QEMU would emulate its guest; add " QEMU_FLAGS
			    ", in place of any other -accel");
	if (!settings.split)
		return fail(
			"ptvisor has the local APICs, and QEMU must have the rest; add -M kernel-irqchip=split," QEMU_MACHINE);
	if (settings.smm)
		return fail("ptvisor has no SMM; replace smm=on with " QEMU_MACHINE);
	return 0;
}
