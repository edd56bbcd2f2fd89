// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/demangle.h"

#include <string.h>

/* Or else libiberty's header declares basename() in its own way. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The parameters tell overloads apart. */
#define OPTIONS (DMGL_PARAMS | DMGL_ANSI)

typedef int demangler(const char *name, int options, demangle_callbackref take, void *context);

struct demangling {
	jmp_buf too_long;
	size_t size;
	char text[DEMANGLED_MAX_BYTES];
};

/* Back references let a short name stand for gigabytes, and a callback has no other way to stop. */
static void take_part(const char *part, size_t size, void *context)
{
	struct demangling *job = context;

	if (size > sizeof(job->text) - job->size)
		longjmp(job->too_long, 1);
	if (size)
		memcpy(job->text + job->size, part, size);
	job->size += size;
}

static char *demangle_with(demangler *demangle, const char *name)
{
	struct demangling job;

	job.size = 0;
	if (setjmp(job.too_long))
		return NULL;
	if (!demangle(name, OPTIONS, take_part, &job) || !job.size)
		return NULL;
	return strndup(job.text, job.size);
}

/* Rust is first, because its older names are well-formed C++ too. */
char *symbols_demangle(const char *name)
{
	if (name[0] != '_')
		return NULL;
	return demangle_with(rust_demangle_callback, name) ?:
		       demangle_with(cplus_demangle_v3_callback, name);
}
