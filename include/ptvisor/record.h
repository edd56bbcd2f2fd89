/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * kvmtrace's record layout. A file holds one host CPU's records, in the writer's byte order and
 * with no padding, after PTV_RECORD_MAGIC:
 *
 *	u32 head, u32 pid, u32 vcpu, [u64 monotonic ns], u32 data[]
 *
 * A 64-bit value is two data words, low first.
 */
#ifndef PTVISOR_RECORD_H
#define PTVISOR_RECORD_H

#define PTV_RECORD_MAGIC 0x12345678U

/* The head word. */
#define PTV_RECORD_ID_MASK 0x0fffffffU
#define PTV_RECORD_WORDS_SHIFT 28
#define PTV_RECORD_WORDS_MASK 7U
#define PTV_RECORD_TIMED 0x80000000U

#define PTV_RECORD_HEADER_BYTES 12
#define PTV_RECORD_TIME_BYTES 8

/* The layout has room for seven data words, but the original formatter reads only five. */
#define PTV_RECORD_WRITTEN_WORDS 5

#endif
