/* SPDX-License-Identifier: GPL-2.0-only */
/* What the plain parts of the module need, so that they also build into the unit tests. */
#ifndef PORTABLE_H
#define PORTABLE_H

#ifdef __KERNEL__

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/types.h>

#else

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s32 s32;
typedef __s64 s64;

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define GENMASK_ULL(high, low) ((~0ULL >> (63 - (high))) & (~0ULL << (low)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define cmpxchg(pointer, old, new) __sync_val_compare_and_swap(pointer, old, new)
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))

static inline s64 sign_extend64(u64 value, int sign_bit)
{
	return (s64)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

#endif

#define PAGE_4K 4096U

/* Guests get four-level paging only. */
static inline bool is_canonical(u64 address)
{
	return (u64)sign_extend64(address, 47) == address;
}

/* The low size bytes; size is 1 to 8. */
static inline u64 size_mask(unsigned int size)
{
	return ~0ULL >> (64 - 8 * size);
}

/* Physical memory, of the host or of a guest. */
struct phys_memory {
	/* The result is good to the end of its 4 KiB page. NULL where there is no such memory. */
	u8 *(*map)(struct phys_memory *memory, u64 address, bool write);
};

#endif
