# SPDX-License-Identifier: GPL-2.0-only
# docs/building.md describes the targets.
BUILD := build

MAKEFLAGS += --no-builtin-rules --no-print-directory

# For a make of its own: on every core, unless the user has chosen.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all setup test clean
.DELETE_ON_ERROR:
all: tools

include scripts/module.mk
include tools/tools.mk
include examples/examples.mk
include $(wildcard tests/*/*.mk)
include scripts/lint.mk

all: module

setup:
	scripts/install-packages
	scripts/fetch-kernel $(KERNEL) $(LAB_KERNEL)

test: setup
	$(MAKE) $(JOBS) all test-unit
	$(MAKE) $(JOBS) test-system test-lab
	$(MAKE) test-gdb
	$(MAKE) $(JOBS) test-safety

clean:
	rm -rf $(BUILD)
