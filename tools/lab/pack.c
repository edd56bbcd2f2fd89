// SPDX-License-Identifier: GPL-2.0-only
#include "lab/pack.h"

#include <stdlib.h>
#include <string.h>

#include "lab/job.h"
#include "lab/path.h"
#include "lab/programs.h"

#define for_each_name(name, list) for (const char *const *name = (list); name && *name; name++)

/* Takes the list over. */
static int add_list(struct payload *payload, const char *path, struct strings *list, int error)
{
	error = error ?: payload_add_data(payload, path, list->bytes, list->size);
	free(list->bytes);
	return error;
}

static int add_skeleton(struct payload *payload, const struct job *job)
{
	static const char *const folders[] = { "/lab",	JOB_APPLETS, JOB_TOOLS, "/dev",
					       "/proc", "/sys",	     "/tmp",	"/root",
					       "/var",	"/var/tmp",  NULL };
	char real[PATH_MAX];

	for_each_name(folder, folders)
		if (payload_add_folder(payload, *folder))
			return -1;

	/* The C library opens the cache and libgcc by itself; init links sh and env to busybox. */
	return payload_add_copy(payload, JOB_BUSYBOX, BUSYBOX) ||
	       payload_add_copy(payload, JOB_INIT, job->parts.init) ||
	       payload_add_tree(payload, "/etc/ld.so.cache") ||
	       payload_add_tree(payload, "/lib/x86_64-linux-gnu/libgcc_s.so.1") ||
	       payload_add_route(payload, "/bin", real) ||
	       payload_add_route(payload, "/usr/bin", real);
}

static int add_module(struct payload *payload, struct strings *list, const char *name,
		      const char *source)
{
	char path[PATH_MAX];

	return path_join(path, "/lab", name) || strings_add(list, "%s", path) ||
	       payload_add_copy(payload, path, source);
}

static int add_modules(struct payload *payload, const struct job *job)
{
	static const char *const kvm[] = { "irqbypass.ko", "kvm.ko", "kvm-intel.ko", NULL };
	struct strings list = {};
	char source[PATH_MAX];
	int error = 0;

	if (job->options->kvm)
		for (const char *const *name = kvm; *name && !error; name++)
			error = path_join(source, job->parts.kernel, *name) ||
				add_module(payload, &list, *name, source);
	else
		error = add_module(payload, &list, "ptvisor.ko", job->parts.module);
	return add_list(payload, JOB_MODULES, &list, error);
}

static int add_argv(struct payload *payload, const struct job *job)
{
	struct strings list = {};
	int error = 0;

	for (char *const *argument = job->argv; *argument; argument++)
		error = error ?: strings_add(&list, "%s", *argument);
	return add_list(payload, JOB_ARGV, &list, error);
}

static int add_environment(struct payload *payload)
{
	static const char *const kept[] = { "LD_LIBRARY_PATH", "NO_COLOR", "TERM", NULL };
	struct strings list = {};
	int error = strings_add(&list, "PTVISOR_LAB=1") || strings_add(&list, "HOME=/root") ||
		    strings_add(&list, "PATH=" JOB_TOOLS ":%s:" JOB_APPLETS,
				getenv("PATH") ?: "/usr/bin");

	for_each_name(name, kept)
		if (!error && getenv(*name))
			error = strings_add(&list, "%s=%s", *name, getenv(*name));
	return add_list(payload, JOB_ENVIRONMENT, &list, error);
}

static int add_root(struct payload *payload, struct job *job, const char *path)
{
	char real[PATH_MAX];

	return payload_add_route(payload, path, real) ?: strings_add(&job->roots, "%s", real);
}

static int add_roots(struct payload *payload, struct job *job)
{
	if (add_root(payload, job, "."))
		return -1;
	for_each_name(path, job->options->outputs)
		if (add_root(payload, job, *path))
			return -1;
	return payload_add_data(payload, JOB_ROOTS, job->roots.bytes, job->roots.size);
}

static int add_users_files(struct payload *payload, const struct job *job)
{
	const char *cwd = job->roots.bytes;

	if (!job->options->bare_cwd &&
	    (payload_check_fit(cwd, "work in a smaller folder, or use --empty-cwd and --with") ||
	     payload_add_tree(payload, cwd)))
		return -1;
	for_each_name(path, job->options->with)
		if (payload_check_fit(*path, "take only what the command needs") ||
		    payload_add_tree(payload, *path))
			return -1;
	return 0;
}

int pack_job(struct payload *payload, struct job *job)
{
	const char *program = job->options->program;

	if (add_skeleton(payload, job) ||
	    programs_add_tools(payload, job->parts.ptvisor.programs) || add_modules(payload, job) ||
	    add_argv(payload, job) || add_environment(payload) || add_roots(payload, job) ||
	    programs_add_command(payload, job->argv[0]) ||
	    (program && programs_add_command(payload, program)) || add_users_files(payload, job) ||
	    programs_add_needs(payload))
		return -1;
	if (job->options->channel && payload_add_data(payload, JOB_CHANNEL, NULL, 0))
		return -1;
	return job->terminal ? payload_add_data(payload, JOB_TERMINAL, NULL, 0) : 0;
}
