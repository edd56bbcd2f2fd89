# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the set-up scripts share.

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# Runs a command that reads apt's package lists. They may be absent or name versions that the
# archive has dropped, so after a failure they are renewed and the command gets a second try.
with_package_lists() {
	"$@" && return
	echo "Renewing the package lists" >&2
	as_root apt-get update -qq
	"$@"
}
