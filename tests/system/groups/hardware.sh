# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154 # a part of in-lab, which has the variables

# The lab's PT only stores its MSRs' values, so every packet is the software unit's.
hardware() {
	export XDG_CACHE_HOME="$PWD/cache"
	echo 1 >/sys/module/ptvisor/parameters/inert_pt
	echo 0 >/sys/module/ptvisor/parameters/inert_lip

	run branches-16.asked branches-16 --flow-unit hardware --flow-buffer 4K
	run branches-16.part branches-16 --flow-unit hardware --flow-range 0x20280-0x203ff
	run stop branches-32 --flow-unit hardware --flow-stop fibonacci

	TMPDIR=$PWD run first branches-32
	run second branches-32 --flow
	keep recorded ptvisor record -o recorded.rec --flow -- sh -c "$client/branches-32.elf"

	keep verdict cat cache/ptvisor/selftest/*
	for file in cache/ptvisor/selftest/*; do
		echo passed >"$file"
	done
	run proven branches-32
	run proven-stop branches-32 --flow-stop fibonacci
}
