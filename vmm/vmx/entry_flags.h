/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags of vmx_enter(). */
#ifndef VMM_VMX_ENTRY_FLAGS_H
#define VMM_VMX_ENTRY_FLAGS_H

#define ENTRY_RESUMES_BIT 0 /* VMRESUME, not VMLAUNCH */
#define ENTRY_CLEARS_BUFFERS 0x02
#define ENTRY_DROPS_IBRS 0x04 /* the exit sets it again */
#define EXIT_FILLS_RSB 0x08
#define EXIT_FILLS_ONE_RETURN 0x10
#define EXIT_CLEARS_BHB 0x20

#endif
