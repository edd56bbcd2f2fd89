// SPDX-License-Identifier: GPL-2.0-only
#include "lab/files/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "common/path.h"

#define ROUTE_LINKS_MAX 40

/* Makes room for one more pointer in an array. */
#define GROW(owner, array)                                                                   \
	({                                                                                   \
		size_t room_ = (owner)->count < (owner)->room ? 0 : 2 * (owner)->room + 8;   \
		typeof((owner)->array) grown_ =                                              \
			room_ ? reallocarray((owner)->array, room_, sizeof(*grown_)) : NULL; \
                                                                                             \
		if (grown_) {                                                                \
			(owner)->array = grown_;                                             \
			(owner)->room = room_;                                               \
		}                                                                            \
		room_ && !grown_ ? -1 : 0;                                                   \
	})

struct node *tree_node(const struct tree *tree, uint64_t id)
{
	errno = ESTALE;
	return id - TREE_ROOT_ID < tree->count ? tree->nodes[id - TREE_ROOT_ID] : NULL;
}

struct node *tree_new_node(struct tree *tree, const struct node *folder, mode_t mode)
{
	struct node *node = GROW(tree, nodes) ? NULL : calloc(1, sizeof(*node));

	if (!node)
		return NULL;
	node->id = TREE_ROOT_ID + tree->count;
	node->fd = -1;
	node->status.st_mode = mode;
	node->status.st_nlink = 1;
	clock_gettime(CLOCK_REALTIME, &node->status.st_mtim);
	if (folder) {
		node->home = folder->home;
		node->comes_back = folder->comes_back;
		node->streamed = folder->streamed;
	}
	tree->nodes[tree->count++] = node;
	return node;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct tree_entry *find_entry(const struct node *folder, const char *name)
{
	char **found = tfind(name, &folder->by_name, compare_names);

	return found ? (struct tree_entry *)(*found - offsetof(struct tree_entry, name)) : NULL;
}

static bool is_name(const char *name)
{
	errno = strlen(name) > NAME_MAX ? ENAMETOOLONG : EINVAL;
	return *name && errno == EINVAL && !strchr(name, '/') && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

struct tree_entry *tree_entry(struct node *folder, const char *name)
{
	struct tree_entry *entry = find_entry(folder, name);

	if (entry || !is_name(name) || GROW(folder, entries))
		return entry;
	entry = calloc(1, sizeof(*entry) + strlen(name) + 1);
	if (!entry)
		return NULL;
	memcpy(entry->name, name, strlen(name));
	if (!tsearch(entry->name, &folder->by_name, compare_names)) {
		free(entry);
		return NULL;
	}
	return folder->entries[folder->count++] = entry;
}

bool tree_is_stale(const struct node *node, const struct stat *now)
{
	return now->st_ino != node->seen.st_ino || now->st_size != node->seen.st_size ||
	       memcmp(&now->st_mtim, &node->seen.st_mtim, sizeof(now->st_mtim)) != 0;
}

/* A socket, a pipe or a device would lead nowhere. */
static bool can_go_in(const struct stat *status)
{
	errno = ENOENT;
	return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode);
}

static struct node *mirror(struct tree *tree, const struct node *folder, const char *path,
			   const struct stat *status)
{
	struct node *node = tree_new_node(tree, folder, status->st_mode);
	char target[PATH_MAX] = "";

	if (!node)
		return NULL;
	node->seen = *status;
	node->status.st_size = status->st_size;
	node->status.st_mtim = status->st_mtim;
	node->shows_source = folder->shows_source;
	node->source = strdup(path);
	if (node->comes_back && S_ISDIR(status->st_mode))
		node->home = node->source;
	if (S_ISLNK(status->st_mode) &&
	    (readlink(path, target, sizeof(target) - 1) < 0 || !(node->target = strdup(target))))
		return NULL;
	return node->source ? node : NULL;
}

static bool follows_host(const struct node *node)
{
	return node->source && S_ISREG(node->status.st_mode) && !node->changed && !node->pinned &&
	       !node->touched && !node->mode_set;
}

struct node *tree_look_up(struct tree *tree, struct node *folder, const char *name)
{
	struct tree_entry *entry = find_entry(folder, name);
	struct node *known = entry ? entry->node : NULL;
	char path[PATH_MAX];
	struct stat status;

	if (known && !follows_host(known))
		return known;
	if (!is_name(name))
		return NULL;
	errno = ENOENT;
	if (!known && (!folder->shows_source || !folder->source || (entry && entry->removed)))
		return NULL;
	if (known)
		snprintf(path, sizeof(path), "%s", known->source);
	else if (snprintf(path, sizeof(path), "%s/%s", folder->source[1] ? folder->source : "",
			  name) >= PATH_MAX)
		return NULL;

	if (lstat(path, &status) || !can_go_in(&status)) {
		if (known)
			entry->node = NULL;
		return NULL;
	}
	if (known && !tree_is_stale(known, &status))
		return known;
	entry = tree_entry(folder, name);
	return entry ? entry->node = mirror(tree, folder, path, &status) : NULL;
}

int tree_list(struct tree *tree, struct node *folder)
{
	const struct dirent *found;
	DIR *listing;

	if (!folder->shows_source || !folder->source || !S_ISDIR(folder->status.st_mode))
		return 0;
	listing = opendir(folder->source);
	if (!listing)
		return -1;
	while ((found = readdir(listing)))
		tree_look_up(tree, folder, found->d_name);
	closedir(listing);
	return 0;
}

bool tree_is_reserved(const char *path)
{
	return path_within(path, "/dev") || path_within(path, "/proc") ||
	       path_within(path, "/sys") || path_within(path, "/lab");
}

/* A walk along a path, in the host's files and in the tree at once. */
struct route {
	struct tree *tree;
	char real[PATH_MAX]; /* how far it has come, with no link in it */
	char rest[PATH_MAX]; /* what remains to be walked */
	unsigned int links;
	bool shown; /* its end is to be */
};

/* The entry for a path that has no link in it. NULL for the root, and if a folder is missing. */
static struct tree_entry *entry_at(const struct tree *tree, const char *path, struct node **folder)
{
	struct tree_entry *entry = NULL;
	char *rest = strdupa(path + 1);

	*folder = NULL;
	for (const char *name; rest && *(name = strsep(&rest, "/"));) {
		*folder = entry ? entry->node : tree_node(tree, TREE_ROOT_ID);
		if (!*folder || !S_ISDIR((*folder)->status.st_mode))
			return NULL;
		entry = tree_entry(*folder, name);
		if (!entry)
			return NULL;
	}
	return entry;
}

/* What the lab has at the path already stays. */
static int add_step(struct tree *tree, const char *path, const struct stat *status)
{
	struct node *folder;
	struct tree_entry *entry = entry_at(tree, path, &folder);

	if (!entry || entry->node || entry->removed)
		return 0;
	entry->node = mirror(tree, folder, path, status);
	return entry->node ? 0 : fail("cannot take %s into the lab: %m", path);
}

static int follow_link(struct route *route, const char *link)
{
	char target[PATH_MAX] = "", rest[PATH_MAX];

	if (++route->links > ROUTE_LINKS_MAX)
		return fail("%s: %s", link, strerror(ELOOP));
	if (readlink(link, target, sizeof(target) - 1) < 0)
		return fail("cannot read the link %s: %m", link);
	if (path_join(rest, target, route->rest))
		return -1;
	if (target[0] == '/')
		route->real[1] = '\0';
	memcpy(route->rest, rest, PATH_MAX);
	return 0;
}

static int take_step(struct route *route, const char *name)
{
	char next[PATH_MAX];
	struct stat status;

	if (!*name || !strcmp(name, "."))
		return 0;
	if (!strcmp(name, "..")) {
		char *slash = strrchr(route->real, '/');

		slash[slash == route->real] = '\0';
		return 0;
	}
	if (path_join(next, route->real, name))
		return -1;
	if (tree_is_reserved(next))
		return fail("the lab has its own %s, so nothing there can go in or come back",
			    next);

	if (lstat(next, &status)) {
		if (errno != ENOENT || *route->rest || route->shown)
			return fail("cannot take %s into the lab: %m", next);
	} else if (!can_go_in(&status)) {
		return fail("cannot take %s into the lab: it is not a file or a folder", next);
	} else if ((route->shown || !S_ISREG(status.st_mode)) &&
		   add_step(route->tree, next, &status)) {
		return -1;
	} else if (S_ISLNK(status.st_mode)) {
		return follow_link(route, next);
	}
	memcpy(route->real, next, PATH_MAX);
	return 0;
}

static int walk(struct route *route, const char *path)
{
	if (path[0] != '/' && !getcwd(route->real, PATH_MAX))
		return fail("cannot find the current folder: %m");
	if (path_join(route->rest, route->real, path))
		return -1;

	memcpy(route->real, "/", sizeof("/"));
	while (*route->rest) {
		size_t length = strcspn(route->rest, "/");
		const char *rest = route->rest + length + strspn(route->rest + length, "/");
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "%.*s", (int)length, route->rest);
		memmove(route->rest, rest, strlen(rest) + 1);
		if (take_step(route, name))
			return -1;
	}
	return 0;
}

/* Grants access to the nodes that exist. Later ones inherit it from their folders. */
static void grant_subtree(struct node *node, enum tree_access access, const char *home)
{
	if (!node || !node->source)
		return;
	node->shows_source |= access & TREE_SHOWN;
	if (access & TREE_COMES_BACK) {
		node->comes_back = true;
		node->home = home = S_ISDIR(node->status.st_mode) ? node->source : home;
	}
	for (size_t i = 0; i < node->count; i++)
		grant_subtree(node->entries[i]->node, access, home);
}

/* A build that replaces a file while the lab boots then changes nothing for it. */
static int pin(struct node *node)
{
	if (!node || !node->source || !S_ISREG(node->status.st_mode) || node->fd >= 0)
		return 0;
	node->fd = open(node->source, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	node->pinned = node->fd >= 0;
	return node->pinned ? 0 : fail("cannot take %s into the lab: %m", node->source);
}

int tree_grant(struct tree *tree, const char *path, enum tree_access access)
{
	struct route route = { .tree = tree, .real = "/", .shown = access & TREE_SHOWN };
	struct node *folder, *root = tree_node(tree, TREE_ROOT_ID);
	struct tree_entry *entry;

	if (walk(&route, path))
		return -1;
	entry = entry_at(tree, route.real, &folder);
	if (!entry) {
		grant_subtree(route.real[1] ? NULL : root, access, NULL);
		return 0;
	}
	entry->comes_back |= access & TREE_COMES_BACK;
	grant_subtree(entry->node, access, folder->source);
	return route.shown ? pin(entry->node) : 0;
}

struct node *tree_provide(struct tree *tree, const char *path, mode_t mode)
{
	char real[PATH_MAX], parent[PATH_MAX];
	struct tree_entry *entry = NULL;
	struct node *folder;

	snprintf(real, sizeof(real), "%s", path);
	if (tree_is_reserved(path) || !realpath(dirname(real), parent))
		snprintf(real, sizeof(real), "%s", path);
	else if (path_join(real, parent, strrchr(path, '/') + 1))
		return NULL;

	entry = entry_at(tree, real, &folder);
	if (entry && (tree_is_reserved(real) || !tree_look_up(tree, folder, entry->name)) &&
	    !entry->node)
		entry->node = tree_new_node(tree, NULL, mode);
	if (!entry || !entry->node)
		message("cannot make %s in the lab", path);
	return entry ? entry->node : NULL;
}

int tree_provide_link(struct tree *tree, const char *path, const char *target)
{
	struct node *link = tree_provide(tree, path, S_IFLNK | ACCESSPERMS);

	if (!link || link->source || link->target)
		return link ? 0 : -1;
	link->target = strdup(target);
	link->status.st_size = (off_t)strlen(target);
	return link->target ? 0 : fail("out of memory");
}

void tree_fill(struct node *file, int fd)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = fd;
	file->pinned = true;
	file->status.st_size = lseek(fd, 0, SEEK_END);
}

int tree_open(struct tree *tree)
{
	struct node *root;

	*tree = (struct tree){};
	clock_gettime(CLOCK_REALTIME, &tree->start);
	root = tree_new_node(tree, NULL, S_IFDIR | 0755);
	return root && (root->source = strdup("/")) ? 0 : fail("out of memory");
}

static void keep_name(void *name)
{
	(void)name;
}

void tree_close(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		struct node *node = tree->nodes[i];

		tdestroy(node->by_name, keep_name);
		for (size_t j = 0; j < node->count; j++)
			free(node->entries[j]);
		if (node->fd >= 0)
			close(node->fd);
		free(node->entries);
		free(node->source);
		free(node->target);
		free(node);
	}
	free(tree->nodes);
}
