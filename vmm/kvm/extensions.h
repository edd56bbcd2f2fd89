/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM_CHECK_EXTENSION: the subset of KVM's interface that ptvisor has. */
#ifndef VMM_KVM_EXTENSIONS_H
#define VMM_KVM_EXTENSIONS_H

long check_extension(unsigned long capability);

#endif
