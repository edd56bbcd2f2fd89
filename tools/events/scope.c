// SPDX-License-Identifier: GPL-2.0-only
#include "events/scope.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "common/message.h"
#include "common/quantity.h"

static int take_id(void *field, const struct option_use *use)
{
	struct scope_id *id = field;

	id->given = true;
	return parse_count(use->name, use->value, 0, UINT_MAX, &id->value);
}

static int take_moment(void *field, const struct option_use *use)
{
	struct moment *moment = field;
	char *end;

	errno = 0;
	moment->given = true;
	moment->ns = strtoull(use->value, &end, 10);
	moment->relative = *end;
	if (moment->relative ? text_is_time(use->value, "", &moment->ns) :
			       isdigit((unsigned char)*use->value) && !errno)
		return 0;
	return fail(
		"%s takes a time since the first record, such as 1.5s or 300us, or one that 'ptvisor log' prints, not '%s'",
		use->name, use->value);
}

#define OPTIONS_TYPE struct scope
#define ID(member) .take = take_id, OPTION_FIELD(member, struct scope_id)
#define MOMENT(member) .take = take_moment, OPTION_FIELD(member, struct moment)

const struct option_row scope_rows[] = {
	{ 0, "--vcpu", "N", "only this vCPU", ID(vcpu) },
	{ 0, "--pid", "N", "only this process", ID(pid) },
	{ 0, "--from", "T", NULL, MOMENT(from) },
	{ 0, "--to", "T",
	  "only this span: 1.5s, 20ms, 300us or 80ns after the first record,\n"
	  "or with no unit a time as 'ptvisor log' prints it",
	  MOMENT(to) },
	{},
};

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
