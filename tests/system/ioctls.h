/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls that QEMU uses and the runner does not. */
#ifndef SYSTEM_IOCTLS_H
#define SYSTEM_IOCTLS_H

/* Runs their tests on a device that speaks KVM. Returns how many failed. */
int run_ioctl_tests(const char *path);

#endif
