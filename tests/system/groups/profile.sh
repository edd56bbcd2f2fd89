# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154 # a part of in-lab, which has the variables

# Shares the boot of the events.
profile() {
	keep collector kvmtrace -o x -w 1 &
	until_there x.kvmtrace.0
	run mix mix-64
	wait
	cp x.kvmtrace.0 again.kvmtrace.0
	keep collector-again kvmtrace -o again -w 1ms
	run mix-traced mix-64 --flow
	run real-mode branches-16 --symbols-offset 0x20000
	run real-mode-traced branches-16 --symbols-offset 0x20000 --flow

	run naps naps-64 &
	until_there naps.rec/events.kvmtrace.0
	keep follower ptvisor log --follow naps.rec &
	keep live ptvisor stat --live --json naps.rec &
	keep late-collector timeout -s TERM 1 kvmtrace -o part -b 1 -n 4 &
	until_there part.kvmtrace.0
	keep second-collector kvmtrace -o second -w 1
	wait
}
