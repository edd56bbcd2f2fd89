# SPDX-License-Identifier: GPL-2.0-only
CONFIG_PTVISOR ?= m
obj-$(CONFIG_PTVISOR) += ptvisor.o

sources := $(wildcard $(addprefix $(src)/,trace/*.c pt/*.c vmm/*.c vmm/*/*.[cS]))
ptvisor-y := $(addsuffix .o,$(basename $(sort $(sources:$(src)/%=%))))

ccflags-y := -I$(src) -I$(src)/include -D'pr_fmt(format)="ptvisor: " format'

# Stable kernels change these, so ask the kernel's list of exports, not its version.
exports = $(shell grep -qsw $(1) $(objtree)/Module.symvers && echo -DHAVE_$(1))
probes := $(foreach symbol,do_machine_check hrtimer_setup x86_ibpb_exit_to_user,$(call exports,$(symbol)))
probes += $(shell grep -qsw prev_padding $(srctree)/include/linux/relay.h && echo -DHAVE_prev_padding)
probes += $(if $(wildcard $(srctree)/arch/x86/include/asm/cpuid/api.h),-DHAVE_cpuid_api)
ccflags-y += $(probes)
asflags-y := -I$(src)
