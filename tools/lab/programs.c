// SPDX-License-Identifier: GPL-2.0-only
#include "lab/programs.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/message.h"
#include "lab/job.h"
#include "lab/output.h"
#include "lab/path.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define SCRIPT_LINE_MAX 256 /* as much as the kernel reads */

/* Once installed, these share their folder with other programs. */
static const char *const tools[] = { "ptvisor", "kvmtrace", "kvmtrace_format", NULL };

static bool is_tool(const char *name)
{
	for (const char *const *tool = tools; *tool; tool++)
		if (!strcmp(*tool, name))
			return true;
	return false;
}

int programs_add_tools(struct payload *payload, const char *folder)
{
	char source[PATH_MAX], path[PATH_MAX];

	for (const char *const *tool = tools; *tool; tool++)
		if (path_join(source, folder, *tool) || path_join(path, JOB_TOOLS, *tool) ||
		    payload_add_copy(payload, path, source))
			return -1;
	return 0;
}

static bool is_applet(const char *name)
{
	struct strings applets = {};
	bool found = false;

	output_read((char *[]){ BUSYBOX, "--list", NULL }, &applets);
	for_each_string(applet, &applets)
		found |= !strcmp(applet, name);
	free(applets.bytes);
	return found;
}

/* Returns 1, with no message, if there is no such program. */
static int add_program(struct payload *payload, const char *name)
{
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return access(name, F_OK) ? 1 : payload_add_tree(payload, name);
	if (is_tool(name) || is_applet(name))
		return 0;
	return path_search(path, getenv("PATH") ?: "", name) ? payload_add_tree(payload, path) : 1;
}

int programs_add_command(struct payload *payload, const char *name)
{
	int result = add_program(payload, name);

	return result > 0 ? fail("%s: command not found", name) : result;
}

/* The loader prints "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)", and does not run the program. */
static int add_libraries(struct payload *payload, char *program)
{
	struct strings lines = {};
	int result = output_read((char *[]){ LOADER, "--list", program, NULL }, &lines);
	char path[PATH_MAX];

	for_each_string(line, &lines) {
		const char *arrow = strstr(line, " => ");
		const char *start = arrow ? arrow + strlen(" => ") : line + 1;
		const char *end = strrchr(line, '(');

		if (result || !end || end <= start || !strchr(start, '/'))
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)(end - start - 1), start);
		result = payload_add_tree(payload, path);
	}
	free(lines.bytes);
	return result;
}

/* A script whose interpreter is missing may never be run, so that is not an error. */
static int add_interpreter(struct payload *payload, char *line)
{
	const char *name;
	char *rest;

	line[strcspn(line, "\n")] = '\0';
	name = strtok_r(line, " \t", &rest);
	if (!name || !strcmp(name, "/bin/sh"))
		return 0;
	if (!strcmp(name, "/usr/bin/env"))
		do
			name = strtok_r(NULL, " \t", &rest);
		while (name && name[0] == '-');
	return name && add_program(payload, name) < 0 ? -1 : 0;
}

static int add_needs(struct payload *payload, char *program)
{
	char start[SCRIPT_LINE_MAX + 1] = "";
	FILE *file = fopen(program, "re");

	if (!file)
		return fail("cannot open %s: %m", program);
	start[fread(start, 1, SCRIPT_LINE_MAX, file)] = '\0';
	fclose(file);

	if (!memcmp(start, ELFMAG, SELFMAG))
		return add_libraries(payload, program);
	return memcmp(start, "#!", 2) ? 0 : add_interpreter(payload, start + 2);
}

int programs_add_needs(struct payload *payload)
{
	char program[PATH_MAX];

	/* The list grows, and moves, on the way. */
	for (size_t at = 0; at < payload->programs.size; at += strlen(program) + 1) {
		snprintf(program, sizeof(program), "%s", payload->programs.bytes + at);
		if (add_needs(payload, program))
			return -1;
	}
	return 0;
}
