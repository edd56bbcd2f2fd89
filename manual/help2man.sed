# SPDX-License-Identifier: GPL-2.0-only
# Marks the parts of a --help text in the ways that help2man knows.

# The first paragraph is the description. A heading that follows at once overrides this one.
0,/^$/ s/^$/\nOptions:/

s/^Commands:$/*Commands*/
s/^Exit status: (.)/*Exit status*\n\u\1/

# A second form of the call.
2,3 s/^ {7}([a-z])/  or: \1/

# Two spaces end an option.
s/^( +--[a-z-]+ [A-Z]+) ([a-z])/\1  \2/

# make-pages adds these by itself.
/^ +-h, --help /d
/^Examples?:/,$ d
