// SPDX-License-Identifier: GPL-2.0-only
#include "lab/pack.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/job.h"
#include "lab/path.h"
#include "lab/programs.h"

#define INIT_PROGRAM "ptvisor-lab-init"
#define for_each_name(name, list) for (const char *const *name = (list); name && *name; name++)

/* Takes the list over. */
static int add_list(struct payload *payload, const char *path, struct strings *list, int error)
{
	error = error ?: payload_add_data(payload, path, list->bytes, list->size);
	free(list->bytes);
	return error;
}

static int add_part(struct payload *payload, const char *path, const char *folder, const char *name,
		    const char *remedy)
{
	char source[PATH_MAX];

	if (path_join(source, folder, name))
		return -1;
	if (access(source, F_OK))
		return fail("the lab needs %s: %s", source, remedy);
	return payload_add_copy(payload, path, source);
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
	if (access(BUSYBOX, X_OK))
		return fail("the lab needs " BUSYBOX
			    ": run 'make setup', or install busybox-static");

	/* The C library opens the cache and libgcc by itself; init links sh and env to busybox. */
	return payload_add_copy(payload, JOB_BUSYBOX, BUSYBOX) ||
	       add_part(payload, JOB_INIT, job->tools, INIT_PROGRAM, "run 'make'") ||
	       payload_add_tree(payload, "/etc/ld.so.cache") ||
	       payload_add_tree(payload, "/lib/x86_64-linux-gnu/libgcc_s.so.1") ||
	       payload_add_route(payload, "/bin", real) ||
	       payload_add_route(payload, "/usr/bin", real);
}

static int add_tools(struct payload *payload, const struct job *job)
{
	static const char *const tools[] = { "ptvisor", "kvmtrace", "kvmtrace_format", NULL };
	char source[PATH_MAX], path[PATH_MAX];

	for_each_name(tool, tools)
		if (path_search(source, job->tools, *tool) &&
		    (path_join(path, JOB_TOOLS, *tool) || payload_add_copy(payload, path, source)))
			return -1;
	return 0;
}

static int add_modules(struct payload *payload, const struct job *job)
{
	static const char *const kvm[] = { "irqbypass.ko", "kvm.ko", "kvm-intel.ko", NULL };
	static const char *const ours[] = { "ptvisor.ko", NULL };
	const struct lab_options *options = job->options;
	char built[PATH_MAX + 32], path[PATH_MAX], remedy[64];
	struct strings list = {};
	int error = 0;

	snprintf(built, sizeof(built), "%.*smodule/%s", (int)(basename(job->tools) - job->tools),
		 job->tools, options->kernel);
	snprintf(remedy, sizeof(remedy), "run 'make %s KERNEL=%s'",
		 options->kvm ? "setup" : "module", options->kernel);
	for_each_name(name, options->kvm ? kvm : ours)
		error = error || path_join(path, "/lab", *name) || strings_add(&list, "%s", path) ||
			add_part(payload, path, options->kvm ? job->kernel : built, *name, remedy);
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
	if (add_skeleton(payload, job) || add_tools(payload, job) || add_modules(payload, job) ||
	    add_argv(payload, job) || add_environment(payload) || add_roots(payload, job) ||
	    programs_add_command(payload, job->argv[0], job->tools) ||
	    (job->options->program &&
	     programs_add_command(payload, job->options->program, job->tools)) ||
	    add_users_files(payload, job) || programs_add_needs(payload, job->tools))
		return -1;
	if (job->options->channel && payload_add_data(payload, JOB_CHANNEL, NULL, 0))
		return -1;
	return job->terminal ? payload_add_data(payload, JOB_TERMINAL, NULL, 0) : 0;
}
