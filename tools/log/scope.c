// SPDX-License-Identifier: GPL-2.0-only
#include "log/scope.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/quantity.h"

#define MAX_OFFSET_NS 1e18

static int parse_id(const char *option, struct scope_id *id)
{
	id->given = true;
	return parse_count(option, optarg, 0, UINT_MAX, &id->value);
}

static bool parse_offset(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 },  { "us", 1e3 }, { "ms", 1e6 },
		      { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *end;
	double value = strtod(text, &end);

	if (end == text || end != text + strspn(text, "0123456789."))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(end, units[i].name) && value * units[i].ns <= MAX_OFFSET_NS) {
			*ns = (uint64_t)(value * units[i].ns + 0.5);
			return true;
		}
	}
	return false;
}

static int parse_moment(const char *option, struct moment *moment)
{
	char *end;

	errno = 0;
	moment->given = true;
	moment->ns = strtoull(optarg, &end, 10);
	moment->relative = *end;
	if (moment->relative ? parse_offset(optarg, &moment->ns) :
			       isdigit((unsigned char)*optarg) && !errno)
		return 0;
	return fail(
		"%s takes a time since the first record, such as 1.5s or 300us, or one that 'ptvisor log' prints, not '%s'",
		option, optarg);
}

int scope_take_option(struct scope *scope, int option)
{
	switch (option) {
	case OPTION_PID:
		return parse_id("--pid", &scope->pid);
	case OPTION_VCPU:
		return parse_id("--vcpu", &scope->vcpu);
	case OPTION_FROM:
		return parse_moment("--from", &scope->from);
	case OPTION_TO:
		return parse_moment("--to", &scope->to);
	default:
		return -1;
	}
}

static uint64_t time_of(const struct moment *moment, const struct log_reader *reader)
{
	return moment->ns + (moment->relative ? reader->first_time : 0);
}

uint64_t scope_start(const struct scope *scope, const struct log_reader *reader)
{
	return time_of(&scope->from, reader);
}

uint64_t scope_end(const struct scope *scope, const struct log_reader *reader)
{
	return scope->to.given ? time_of(&scope->to, reader) : UINT64_MAX;
}

bool scope_has(const struct scope *scope, const struct log_reader *reader, uint32_t pid,
	       uint32_t vcpu, uint64_t time)
{
	return (!scope->pid.given || scope->pid.value == pid) &&
	       (!scope->vcpu.given || scope->vcpu.value == vcpu) &&
	       time >= scope_start(scope, reader) && time <= scope_end(scope, reader);
}
