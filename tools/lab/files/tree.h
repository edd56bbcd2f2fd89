/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lab's root file system, as the host keeps it. A file of the host appears at its own path if
 * it has been shown, and is looked at only when the lab asks for it. What the lab changes stays in
 * the tree, and the host's files stay as they are, until write_back().
 */
#ifndef TOOLS_LAB_FILES_TREE_H
#define TOOLS_LAB_FILES_TREE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define TREE_ROOT_ID 1 /* as FUSE has it */

/* A file, a folder or a link. It lasts as long as the tree. */
struct node {
	uint64_t id;
	struct stat status; /* as the lab sees it */
	char *source; /* where the host has it, with no link on the way; NULL if it does not */
	struct stat seen; /* the source, when the lab first looked */
	char *target; /* of a link */

	bool changed; /* the lab has made it, written it or given it a name */
	bool touched, mode_set;

	/* A regular file; see contents.h. */
	int fd;
	unsigned int opens;
	bool own; /* fd is the lab's copy, not the source */
	bool pinned; /* fd stays open, so the source may be replaced */
	bool needs_shown; /* see programs.h */

	/* A folder. Entries are never taken out, so that a listing can go on from a position. */
	struct tree_entry **entries;
	size_t count, room;
	void *by_name; /* the same, as a tsearch() tree */
	bool shows_source; /* all that the host has in it */
	bool comes_back;

	bool streamed; /* the recording's folder, or a file in it: changes reach the host at once */
	const char *home; /* the host's folder on whose disk the lab's copy goes, or NULL */
};

struct tree_entry {
	struct node *node; /* NULL if there is nothing of this name */
	bool removed; /* by the lab, so the host's file of this name stays out of sight */
	bool comes_back; /* with all beneath it */
	char name[];
};

struct tree {
	struct node **nodes; /* by id */
	size_t count, room;
	struct timespec start;
};

enum tree_access {
	TREE_ROUTE = 0, /* only the folders, empty, and the links that lead there */
	TREE_SHOWN = 1 << 0, /* the file or whole folder, which must exist */
	TREE_COMES_BACK = 1 << 1,
};

/* These give -1 or NULL after a message. */

int tree_open(struct tree *tree);
void tree_close(struct tree *tree);

/* Opens a path of the host's to the lab. Its last component need not exist, unless it is shown. */
int tree_grant(struct tree *tree, const char *path, enum tree_access access);

/* Whether the lab has its own file at this path, which has no link in it. */
bool tree_is_reserved(const char *path);

/*
 * Makes something that the host lacks, unless the path has something already. Its folder must be
 * there. Returns what is at the path.
 */
struct node *tree_provide(struct tree *tree, const char *path, mode_t mode);
int tree_provide_link(struct tree *tree, const char *path, const char *target);

/* Gives a regular file the contents of another, and takes that over. The lab never writes to it. */
void tree_fill(struct node *file, int fd);

/* These serve the lab, and give -1 or NULL with errno and no message. */

struct node *tree_node(const struct tree *tree, uint64_t id);
struct node *tree_new_node(struct tree *tree, const struct node *folder, mode_t mode);

/* The entry of that name, made if need be. The name must be one that a file can have. */
struct tree_entry *tree_entry(struct node *folder, const char *name);

/* Asks the host, unless the lab has something of its own there. */
struct node *tree_look_up(struct tree *tree, struct node *folder, const char *name);

/* Gives a folder an entry for all that the host has in it. */
int tree_list(struct tree *tree, struct node *folder);

/* Whether the host's file is no longer the one that the lab has seen. */
bool tree_is_stale(const struct node *node, const struct stat *now);

#endif
