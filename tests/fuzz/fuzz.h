/* SPDX-License-Identifier: GPL-2.0-only */
/* What the libFuzzer targets share. Each of them runs in a new folder of its own. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_write(const char *path, const void *data, size_t size);

/* Makes the current folder a recording: a manifest, and a log with an exit in each guest's code. */
void fuzz_start_recording(void);

/* Runs a command's function on words that single spaces part. Aborts unless it gives 0, 1 or 2. */
void fuzz_run(int (*command)(int argc, char **argv), const char *line);

#endif
