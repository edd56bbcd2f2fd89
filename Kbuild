# SPDX-License-Identifier: GPL-2.0-only
CONFIG_PTVISOR ?= m
obj-$(CONFIG_PTVISOR) += ptvisor.o

ptvisor-y := trace/clock.o trace/log.o
ptvisor-y += $(addprefix pt/,buffer.o config.o engine.o hard.o machine.o packet.o rules.o soft.o \
	stream.o topa.o)
ptvisor-y += $(addprefix vmm/,alu.o apic.o apic_bus.o apic_timer.o block.o code.o control.o \
	cpuid.o cr.o crash.o debugger.o debugreg.o decode.o doorbell.o dump.o emulate.o entry.o \
	ept.o exit.o guest_pt.o host.o inject.o io.o main.o memory.o msr.o operand.o pending.o \
	plan.o routing.o run.o series.o session.o state.o step.o tlb.o tracer.o tracer_hard.o \
	vcpu.o vcpu_log.o view.o vm.o vmcs.o vmx.o walk.o watch.o)

ccflags-y := -I$(src) -I$(src)/include -D'pr_fmt(format)="ptvisor: " format'

# Stable kernels change these, so ask the kernel's list of exports, not its version.
exports = $(shell grep -qsw $(1) $(objtree)/Module.symvers && echo -DHAVE_$(1))
probes := $(foreach symbol,asm_exc_nmi_kvm_vmx do_machine_check hrtimer_setup register_syscore \
	x86_ibpb_exit_to_user,$(call exports,$(symbol)))
probes += $(shell grep -qsw prev_padding $(srctree)/include/linux/relay.h && echo -DHAVE_prev_padding)
ccflags-y += $(probes)
asflags-y := -I$(src)/include $(probes)
