# SPDX-License-Identifier: GPL-2.0-only
# The example kernel, the demonstration that runs it, and the example of the ioctls.

EXAMPLE := $(BUILD)/examples/kernel.elf
IOCTLS_EXAMPLE := $(BUILD)/examples/ioctls
DEMO_RECORDING := $(BUILD)/demo.rec

# Not optimized, so that the call tree is that of the source.
EXAMPLE_CFLAGS := -m32 -O0 -g -ffreestanding -fno-pic -fno-stack-protector \
	-fno-asynchronous-unwind-tables $(WARNINGS)

$(BUILD)/examples/%.o: examples/%
	@mkdir -p $(@D)
	$(CC) $(EXAMPLE_CFLAGS) -c -o $@ $<

$(EXAMPLE): examples/kernel.ld $(BUILD)/examples/boot.S.o $(BUILD)/examples/kernel.c.o
	$(LD) -m elf_i386 -z noexecstack -o $@ -T $^

$(IOCTLS_EXAMPLE): examples/ioctls.c $(wildcard include/ptvisor/*.h)
	@mkdir -p $(@D)
	$(CC) -Iinclude $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

.PHONY: demo
demo: setup
	$(MAKE) -s $(JOBS) all $(EXAMPLE)
	@examples/demo $(BUILD)/bin/ptvisor $(EXAMPLE) $(DEMO_RECORDING)
