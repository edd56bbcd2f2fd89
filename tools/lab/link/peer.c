// SPDX-License-Identifier: GPL-2.0-only
/*
 * SO_PEERCRED does not work for TCP, so the other end is looked up in the kernel's socket tables.
 * They are read in /proc, since sock_diag needs modules that a kernel may lack, as the lab's does.
 */
#include "lab/link/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADDRESS_SIZE 40

enum column {
	LOCAL_ADDRESS = 1,
	REMOTE_ADDRESS = 2,
	USER = 7,
	INODE = 9,
	COLUMNS,
};

struct connection_ends {
	struct sockaddr_in client, server;
};

/* A table has each 32 bits of an address as a number in the machine's byte order. */
static bool is_address(const char *text, const struct sockaddr_in *address, int family)
{
	char mapped[ADDRESS_SIZE];
	size_t prefix = family == AF_INET6 ? 0 : 24;

	snprintf(mapped, sizeof(mapped), "%016X%08X%08X:%04X", 0, htonl(0xffff),
		 address->sin_addr.s_addr, ntohs(address->sin_port));
	return !strcmp(text, mapped + prefix);
}

/* A socket that its process has closed lingers with no inode, and is then listed as root's. */
static bool is_live_client(char *row, const struct connection_ends *ends, int family, uid_t *uid)
{
	char *columns[COLUMNS], *rest;

	for (unsigned int i = 0; i < COLUMNS; i++) {
		columns[i] = strtok_r(i ? NULL : row, " ", &rest);
		if (!columns[i])
			return false;
	}
	*uid = strtoul(columns[USER], NULL, 10);
	return is_address(columns[LOCAL_ADDRESS], &ends->client, family) &&
	       is_address(columns[REMOTE_ADDRESS], &ends->server, family) &&
	       strtoull(columns[INODE], NULL, 10);
}

static int find_client(const struct connection_ends *ends, int family, uid_t *uid)
{
	FILE *table = fopen(family == AF_INET6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
	bool found = false;
	char row[512];

	if (!table)
		return family == AF_INET6 && errno == ENOENT ? 0 : -1;
	while (!found && fgets(row, sizeof(row), table))
		found = is_live_client(row, ends, family, uid);
	fclose(table);
	return found;
}

int peer_user(int socket, uid_t *uid)
{
	struct connection_ends ends = {};
	socklen_t size = sizeof(struct sockaddr_in);
	int found;

	if (getsockname(socket, &ends.server, &size) || getpeername(socket, &ends.client, &size))
		return errno == ENOTCONN ? 0 : -1;
	found = find_client(&ends, AF_INET, uid) ?: find_client(&ends, AF_INET6, uid);

	/* If the connection was reset meanwhile, the row may be that of a newer one. */
	return found > 0 && getpeername(socket, &ends.client, &size) ? 0 : found;
}
