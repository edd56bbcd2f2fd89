// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/log_drain.h"

#include <errno.h>
#include <limits.h>
#include <ptvisor/record.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/message.h"
#include "recorder/control.h"

int log_drain_init(struct log_drain *drain, int control, const struct folder *folder,
		   const char *stem)
{
	struct ptv_session_status status = {};
	struct folder_file *files;

	if (CONTROL_CALL(control, PTV_SESSION_STATUS, &status))
		return -1;
	files = calloc(status.cpus, sizeof(*files));
	if (!files)
		return fail("out of memory");
	*drain = (struct log_drain){ control, folder, stem, status.cpus, files };
	return 0;
}

static int drain_cpu(struct log_drain *drain, unsigned int cpu)
{
	const struct control_source source = { drain->control, PTV_LOG_READ, cpu };
	struct folder_file *file = &drain->files[cpu];
	struct ptv_log_save save = { .cpu = cpu };
	int failed;

	/* A host may list thousands of possible CPUs: more than a process may have files. */
	if (!file->name) {
		uint32_t start[2] = { PTV_RECORD_MAGIC };
		ssize_t size = control_read(&source, &start[1], sizeof(start[1]));
		char name[PATH_MAX];

		if (size <= 0)
			return (int)size;
		snprintf(name, sizeof(name), "%s.kvmtrace.%u", drain->stem, cpu);
		if (folder_file_create(file, drain->folder, name) ||
		    folder_file_append(file, start, sizeof(start[0]) + size))
			return -1;
	}

	save.fd = file->fd;
	save.offset = file->bytes;
	failed = (int)TEMP_FAILURE_RETRY(ioctl(drain->control, PTV_LOG_SAVE, &save));
	file->bytes = save.offset;
	return failed ? folder_file_failed(file) : 0;
}

int log_drain_run(struct log_drain *drain)
{
	for (unsigned int cpu = 0; cpu < drain->cpus; cpu++)
		if (drain_cpu(drain, cpu))
			return -1;
	return 0;
}

int log_drain_close(struct log_drain *drain)
{
	int result = 0;

	for (unsigned int cpu = 0; cpu < drain->cpus; cpu++)
		result |= folder_file_close(&drain->files[cpu]);
	return result;
}

void log_drain_free(struct log_drain *drain)
{
	free(drain->files);
}
