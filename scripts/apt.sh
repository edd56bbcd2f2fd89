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

# One broken source need not matter. If it does, the step after this one says so.
renew_package_lists() {
	as_root apt-get update -qq || true
}
