/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's names for the CPU's constants. The unit tests read the same headers, where they can. */
#ifndef VMM_X86_ARCH_H
#define VMM_X86_ARCH_H

#include "portable.h"

#include <asm/apicdef.h>
#include <asm/cpufeatures.h>
#include <asm/msr-index.h>
#include <asm/processor-flags.h>
#include <asm/trapnr.h>

#ifdef __KERNEL__

#include <asm/fpu/xstate.h>
#include <asm/vmx.h>

#else

#define INTR_INFO_VECTOR_MASK 0xffU
#define INTR_INFO_INTR_TYPE_MASK 0x700U
#define INTR_INFO_DELIVER_CODE_MASK 0x800U
#define INTR_INFO_VALID_MASK 0x80000000U
#define INTR_TYPE_EXT_INTR (0U << 8)
#define INTR_TYPE_NMI_INTR (2U << 8)
#define INTR_TYPE_HARD_EXCEPTION (3U << 8)
#define INTR_TYPE_SOFT_INTR (4U << 8)
#define INTR_TYPE_SOFT_EXCEPTION (6U << 8)

#define GUEST_INTR_STATE_STI 1U
#define GUEST_INTR_STATE_MOV_SS 2U
#define GUEST_INTR_STATE_NMI 8U

#define XFEATURE_YMM 2
#define XFEATURE_MASK_FP 0x01
#define XFEATURE_MASK_SSE 0x02
#define XFEATURE_MASK_FPSSE 0x03
#define XFEATURE_MASK_YMM 0x04
#define XFEATURE_MASK_AVX512 0xe0
#define FXSAVE_SIZE 512
#define XSAVE_HDR_SIZE 64

#endif

#endif
