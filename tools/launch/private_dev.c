// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/kvm may be absent, so there is nothing to mount over. Instead the real /dev moves to a
 * folder in a new one, which has a link to each of its entries.
 */
#include "launch/private_dev.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <ptvisor/control.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"

#define REAL_DEV "/dev/.host"
#define KVM_NAME "kvm"

static int write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int result =
		fd < 0 || write(fd, text, strlen(text)) < 0 ? fail("cannot write %s: %m", path) : 0;

	if (fd >= 0)
		close(fd);
	return result;
}

static int map_to_itself(const char *path, unsigned int id)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return write_setting(path, line);
}

/* Anyone but root may mount only in a user namespace, whose privileges end at the next exec. */
static int leave_namespace(void)
{
	uid_t user = geteuid();
	gid_t group = getegid();

	if (unshare(CLONE_NEWNS | (user ? CLONE_NEWUSER : 0)))
		return fail("cannot make the %s namespace for a private /dev/kvm: %m",
			    user ? "user" : "mount");
	if (!user)
		return 0;
	if (write_setting("/proc/self/setgroups", "deny") ||
	    map_to_itself("/proc/self/uid_map", user))
		return -1;
	return map_to_itself("/proc/self/gid_map", group);
}

/* As a slave the namespace still gets the machine's new mounts, and passes none of its own on. */
static int move_real_dev(void)
{
	int real = -1, result = 0;

	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    (real = open_tree(AT_FDCWD, "/dev",
			      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE)) < 0 ||
	    mount("ptvisor", "/dev", "tmpfs", MS_NOSUID, "mode=755") || mkdir(REAL_DEV, 0755) ||
	    move_mount(real, "", AT_FDCWD, REAL_DEV, MOVE_MOUNT_F_EMPTY_PATH))
		result = fail("cannot mount a private /dev: %m");
	if (real >= 0)
		close(real);
	return result;
}

static int link_entry(const char *name)
{
	char target[PATH_MAX], path[PATH_MAX];

	snprintf(target, sizeof(target), REAL_DEV "/%s", name);
	snprintf(path, sizeof(path), "/dev/%s", name);
	return symlink(target, path) ? fail("cannot create %s: %m", path) : 0;
}

static int link_entries(void)
{
	DIR *listing = opendir(REAL_DEV);
	const struct dirent *entry;
	int result = 0;

	if (!listing)
		return fail("cannot list /dev: %m");
	while (!result && (entry = readdir(listing)))
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, KVM_NAME) != 0)
			result = link_entry(entry->d_name);
	closedir(listing);
	return result;
}

int private_dev_enter(void)
{
	if (leave_namespace() || move_real_dev() || link_entries())
		return -1;
	if (symlink(PTV_VM_DEVICE, "/dev/" KVM_NAME))
		return fail("cannot create a private /dev/kvm: %m");
	return 0;
}
