# SPDX-License-Identifier: GPL-2.0-only
BUILD := build

.PHONY: all clean
all: tools

include tools/tools.mk
include $(wildcard tests/*/*.mk)

clean:
	rm -rf $(BUILD)
