/* SPDX-License-Identifier: GPL-2.0-only */
/* manifest.json as a file. docs/recording.md lists the keys. */
#ifndef TOOLS_RECORDING_MANIFEST_H
#define TOOLS_RECORDING_MANIFEST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "recording/folder.h"

#define MANIFEST_FORMAT "ptvisor-recording"
#define MANIFEST_VERSION 1

/* Whether the folder has the manifest of a recording, of any version. */
bool manifest_is_ours(const struct folder *folder);

/* The manifest of a recording whose version this release reads. NULL after a message. */
json_t *manifest_load(const struct folder *folder);

/* Replaces the manifest atomically. -1 after a message; the earlier one then stands. */
int manifest_store(const struct folder *folder, const json_t *manifest);

/* A register's value as the manifest writes it, such as "0x1f". False if it is something else. */
bool manifest_hex(const json_t *string, uint64_t *value);

/* A 64-bit value as a string, because most JSON readers round integers above 2^53. */
json_t *manifest_new_hex(uint64_t value);

/* Drops the whole array if the item is missing, so that the failure reaches the caller. */
json_t *manifest_append(json_t *array, json_t *item);

#endif
