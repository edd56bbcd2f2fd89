# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the scripts that fill the user's cache share. They make each entry in $work, and give it its
# name only when it is whole.

say() {
	printf '%s\n' "$*" >&2
}

fail() {
	say "$@"
	exit 2
}

# need PROGRAM:PACKAGE...
need() {
	local each missing=()

	for each; do
		command -v "${each%:*}" >/dev/null || missing+=("${each%:*} (package ${each#*:})")
	done
	[ ${#missing[@]} = 0 ] || fail "the lab needs these programs: ${missing[*]}"
}

# lock_cache FOLDER
# Children inherit the lock, so none of an interrupted run can still be writing to $work.
lock_cache() {
	if ! mkdir -p "$1" 2>/dev/null || [ ! -w "$1" ]; then
		fail "cannot write to the cache $1; XDG_CACHE_HOME chooses another folder"
	fi
	exec 9>>"$1/lock"
	if ! flock -n 9; then
		say "waiting for another run that is filling $1"
		flock 9
	fi
	work=$1/work
	rm -rf "$work"
	trap 'rm -rf "$work"' EXIT
}
