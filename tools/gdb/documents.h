/* SPDX-License-Identifier: GPL-2.0-only */
/* The handlers for what gdb reads as XML: the registers' description, and a thread's history. */
#ifndef TOOLS_GDB_DOCUMENTS_H
#define TOOLS_GDB_DOCUMENTS_H

#include "gdb/request.h"

/* qXfer */
const char *read_document(struct request *request);

/* Qbtrace-conf and Qbtrace */
const char *size_history(struct request *request);
const char *start_history(struct request *request);
const char *stop_history(struct request *request);

#endif
