// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/selftest/command.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/run/command.h"
#include "cmd/selftest/compare.h"
#include "cmd/selftest/guest.h"
#include "common/fork.h"
#include "common/macros.h"
#include "common/message.h"
#include "common/options.h"
#include "common/temporary.h"
#include "recorder/control.h"
#include "recorder/selftest_record.h"

#define GUEST_FILE "guest.bin"

enum selftest_status {
	SELFTEST_PASSED,
	SELFTEST_DIFFERENT,
	SELFTEST_ERROR,
	SELFTEST_NO_HARDWARE,
};

struct trace_method {
	const char *name;
	const char *recording;
	const char *unit, *code;
};

static const struct trace_method stepping = { "the software unit", "software.rec", "software",
					      "step" };
static const struct trace_method by_ept = { "its capture by EPT", "ept.rec", "software", "ept" };
static const struct trace_method hardware = { "the hardware unit", "hardware.rec", "hardware",
					      "step" };

struct selftest_options {
	bool software;
};

#define OPTIONS_TYPE struct selftest_options

static const struct option_row rows[] = {
	{ 0, "--software", NULL, "compare the software unit's two ways of capturing code instead",
	  OPTION_FLAG(software) },
	{},
};

static const struct option_table option_table = {
	.usage =
		"Usage: ptvisor selftest [--software]\n"
		"Traces a built-in guest with the CPU's Intel PT and with the software unit, and compares\n"
		"the two instruction by instruction. The module must be loaded. run and record choose\n"
		"the hardware unit by themselves only after a pass.\n",
	.rows = rows,
	.help_column = 14,
	.epilogue =
		"Exit status: 0 they agree; 1 they differ, and the recordings are kept; 2 an error;\n"
		"3 there is no hardware unit, so nothing was tested.\n"
		"\n"
		"Examples:\n"
		"  sudo ptvisor selftest\n"
		"  ptvisor lab -- ptvisor selftest --software\n",
};

static int write_guest(const struct folder *folder)
{
	return folder_write(folder, GUEST_FILE, selftest_guest,
			    selftest_guest_end - selftest_guest);
}

static _Noreturn void run_guest(const struct folder *folder, const struct trace_method *method)
{
	const char *argv[] = { "run",	       "--native",
			       "--quiet",      "--mem=2M",
			       "--timeout=1m", "--flow-buffer=4K",
			       "--flow-unit",  method->unit,
			       "--flow-code",  method->code,
			       "-o",	       method->recording,
			       GUEST_FILE,     NULL };

	if (fchdir(folder->fd) || !freopen("/dev/null", "r", stdin)) {
		message("cannot prepare the guest's process: %m");
		_exit(STATUS_ERROR);
	}
	_exit(cmd_run(ARRAY_SIZE(argv) - 1, (char **)argv));
}

/* In a process of its own, since a run takes over the signals. */
static int record(const struct folder *folder, const struct trace_method *method)
{
	pid_t child = fork_waitable();
	int status;

	if (!child)
		run_guest(folder, method);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return fail("cannot run the guest: %m");
	return status ? fail("the guest did not get to its end with %s", method->name) : 0;
}

static int open_flow(struct named_flow *flow, const struct folder *folder,
		     const struct trace_method *method)
{
	struct recording recording;
	char path[PATH_MAX];
	int result;

	snprintf(path, sizeof(path), "%s/%s", folder->path, method->recording);
	flow->name = method->name;
	if (recording_open(&recording, path))
		return -1;
	result = recording.cut_short ? -1 : flow_source_open(&flow->source, &recording, 0);
	recording_close(&recording);
	return result;
}

static enum selftest_status test_in(const struct folder *folder, const struct trace_method *other)
{
	struct named_flow flows[2] = {};
	int agree = -1;

	if (write_guest(folder) || record(folder, &stepping))
		return SELFTEST_ERROR;

	/* So that no run tries again by itself, should the hardware take the machine down. */
	if (other == &hardware)
		selftest_record_write(false);
	if (!record(folder, other) && !open_flow(&flows[0], folder, &stepping) &&
	    !open_flow(&flows[1], folder, other))
		agree = flows_compare(flows, stdout);
	if (other == &hardware && agree > 0)
		selftest_record_write(true);
	flow_source_close(&flows[0].source);
	flow_source_close(&flows[1].source);
	if (agree < 0)
		return SELFTEST_ERROR;
	return agree ? SELFTEST_PASSED : SELFTEST_DIFFERENT;
}

static enum selftest_status test_against(const struct trace_method *other)
{
	enum selftest_status status;
	struct folder folder;
	char path[PATH_MAX];

	if (temporary_folder_create(path, "selftest") || folder_open(&folder, path))
		return SELFTEST_ERROR;
	status = test_in(&folder, other);
	folder_close(&folder);
	if (status == SELFTEST_PASSED)
		temporary_folder_remove(path);
	else
		message("the guest and its recordings stay in %s", path);
	return status;
}

static enum selftest_status test(bool software)
{
	int control = control_open();
	const char *obstacle;

	if (control < 0) {
		message("nothing was tested: selftest needs the module on this machine, and root");
		return SELFTEST_ERROR;
	}
	obstacle = control_hardware_obstacle(control);
	close(control);
	if (!software && obstacle) {
		message("nothing was tested: there is no hardware PT unit, because %s", obstacle);
		return SELFTEST_NO_HARDWARE;
	}
	return test_against(software ? &by_ept : &hardware);
}

int cmd_selftest(int argc, char **argv)
{
	struct selftest_options options = {};
	enum options_result parsed = options_parse(&option_table, &options, argc, argv, NULL);

	if (parsed)
		return options_exit_status(parsed);
	if (optind != argc) {
		message("selftest takes no argument, and '%s' is one", argv[optind]);
		return SELFTEST_ERROR;
	}
	return test(options.software);
}
