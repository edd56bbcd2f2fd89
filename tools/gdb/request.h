/* SPDX-License-Identifier: GPL-2.0-only */
/* One packet of gdb's, as the server's handlers get it. */
#ifndef TOOLS_GDB_REQUEST_H
#define TOOLS_GDB_REQUEST_H

#include "gdb/server.h"

#define OK "OK"
#define UNSUPPORTED ""
#define WRITTEN "" /* all of the reply is in out */
#define MALFORMED "E16"
#define REFUSED "E01"
#define BAD_ADDRESS "E0e"

/* What a handler gets. It returns the reply, or the end of one whose start it wrote to out. */
struct request {
	struct server *server;
	struct target *target;
	const char *text; /* behind the packet's name */
	FILE *out;
};

static inline bool take_pair(struct request *request, uint64_t *first, uint64_t *second)
{
	return take_number(&request->text, first) && take_word(&request->text, ",") &&
	       take_number(&request->text, second);
}

static inline struct server_thread *selected_thread(const struct request *request)
{
	return &request->server->threads[request->server->selected];
}

#endif
