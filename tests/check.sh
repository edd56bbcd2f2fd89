# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests in shell share. $top is their own folder, and $top/err is where they put the
# standard error of the program under test.

top=$(realpath "$(mktemp -d)")
trap 'rm -rf "$top"' EXIT
: >"$top/err"
checks=0
failures=0

# check WHAT COMMAND...
check() {
	checks=$((checks + 1))
	if "${@:2}"; then
		echo "ok - $1"
	else
		echo "FAILED - $1"
		tail -n 20 "$top/err"
		failures=$((failures + 1))
	fi
}

said() {
	grep -qF -- "$1" "$top/err"
}

verdict() {
	[ $checks != 0 ] && [ $failures = 0 ]
}
