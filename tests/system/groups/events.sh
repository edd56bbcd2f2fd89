# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154 # a part of in-lab, which has the variables

events() {
	run all events-64 --intercept all
	run all-traced events-64 --intercept all --flow
	run default events-64
	run no-faults events-64 --no-faults
	run no-faults-traced events-64 --no-faults --flow
	run flood floods-64
	run flood-small-buffer floods-64 --log-buffer 2K
	run flood-dropping floods-64 --log-buffer 2K --log-drop
	run shower loads-32 --append shower --cpus 16 --log-buffer 2K
	run inputs loads-32 --append inputs --log-buffer 2K

	keep host_interrupts insmod host_interrupts.ko &
	sleep 1
	run interrupted spins-32
	wait
	profile
	cut_short
}

# A recorder that is killed once it has written something, two whose disk fills, and one
# under a limit on the size of files.
cut_short() {
	ptvisor run -o killed.rec --mem 16M "$guests/naps-64.elf" </dev/null >/dev/null 2>&1 &
	until grep -sq . killed.rec/events.kvmtrace.0; do
		sleep 0.02
	done
	kill -KILL $!
	wait
	keep killed ptvisor log killed.rec

	mkdir small
	mount -t tmpfs -o size=256k tiny small
	keep filling ptvisor run -o small/full.rec --mem 16M --append endless \
		"$guests/loads-32.elf"
	keep full ptvisor log small/full.rec
	rm -r small/full.rec
	keep filling-client ptvisor record -o small/full.rec -- \
		sh -c "ptvisor run --kvm --mem 16M --append endless $guests/loads-32.elf; exit 0"
	sleep 1
	keep left-running pidof ptvisor
	umount small

	(ulimit -f 8 && keep limited ptvisor run -o limited.rec --mem 16M "$guests/floods-64.elf")
}
