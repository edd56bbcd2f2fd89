// SPDX-License-Identifier: GPL-2.0-only
#include "events/scope.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "common/message.h"
#include "common/quantity.h"

static int parse_id(const char *option, struct scope_id *id)
{
	id->given = true;
	return parse_count(option, optarg, 0, UINT_MAX, &id->value);
}

static int parse_moment(const char *option, struct moment *moment)
{
	char *end;

	errno = 0;
	moment->given = true;
	moment->ns = strtoull(optarg, &end, 10);
	moment->relative = *end;
	if (moment->relative ? text_is_time(optarg, "", &moment->ns) :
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

void scope_explain_nothing(const struct scope *scope)
{
	if (scope->pid.given || scope->vcpu.given || scope->from.given || scope->to.given)
		message("no record is within the limits of%s%s%s%s",
			scope->pid.given ? " --pid" : "", scope->vcpu.given ? " --vcpu" : "",
			scope->from.given ? " --from" : "", scope->to.given ? " --to" : "");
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
