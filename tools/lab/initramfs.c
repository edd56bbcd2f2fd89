// SPDX-License-Identifier: GPL-2.0-only
/* The format is in the kernel's "initramfs buffer format". */
#include "lab/initramfs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/message.h"
#include "common/path.h"
#include "lab/files/programs.h"
#include "lab/link/job.h"
#include "recording/folder.h"

static void pad(FILE *file)
{
	fwrite("\0\0\0", 1, -ftello(file) & 3, file);
}

static void put(FILE *file, const char *name, mode_t mode, const void *data, size_t size)
{
	pad(file);
	fprintf(file, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s%c", 0, mode, 0, 1, 0, size,
		0, strlen(name) + 1, 0, name, '\0');
	pad(file);
	if (size)
		fwrite(data, 1, size, file);
}

static int put_copy(FILE *file, const char *path, const char *source)
{
	struct mapping contents;
	char *folder = strdupa(path);

	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		put(file, folder, S_IFDIR | 0755, NULL, 0);
	}
	if (mapping_of_path(&contents, source))
		return -1;
	put(file, path, S_IFREG | 0755, contents.bytes, contents.size);
	mapping_free(&contents);
	return 0;
}

static int put_init(FILE *file, const char *program)
{
	struct strings libraries = {};
	int result =
		put_copy(file, JOB_INIT, program) ?: programs_list_libraries(program, &libraries);

	for_each_string(library, &libraries)
		result = result ?: put_copy(file, library, library);
	free(libraries.bytes);
	return result;
}

static int put_kernel_module(FILE *file, const struct parts *parts, const char *path)
{
	char source[PATH_MAX];

	return path_join(source, parts->kernel, path + 1) ?: put_copy(file, path, source);
}

static int put_hypervisor(FILE *file, const struct parts *parts, bool kvm)
{
	static const char ours[] = "/ptvisor.ko";
	static const char theirs[] = "/irqbypass.ko\0/kvm.ko\0/kvm-intel.ko";
	const struct strings list = { (char *)(kvm ? theirs : ours),
				      kvm ? sizeof(theirs) : sizeof(ours) };

	put(file, JOB_HYPERVISOR, S_IFREG | 0644, list.bytes, list.size);
	if (!kvm)
		return put_copy(file, ours, parts->module);
	for_each_string(module, &list)
		if (put_kernel_module(file, parts, module))
			return -1;
	return 0;
}

int initramfs_write(FILE *file, const struct parts *parts, bool kvm)
{
	if (put_init(file, parts->init) || put_kernel_module(file, parts, JOB_FUSE_MODULE) ||
	    put_hypervisor(file, parts, kvm))
		return -1;
	put(file, "TRAILER!!!", 0, NULL, 0);
	return 0;
}
