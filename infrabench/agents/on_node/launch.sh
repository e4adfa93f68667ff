#!/bin/bash
# Unpacks the job on stdin and runs it: launch.sh SCRIPT INTERPRETER...
set -e
install -d -m 700 /run/job
tar -x -m -C /run/job
script=/run/job/$1
shift
export BRIEF=/run/job/brief.md

# Output goes through a nameless file. A server left in the background then neither holds the
# connection open nor dies of SIGPIPE once it closes.
output=$(mktemp -p /var/tmp)
# shellcheck disable=SC2094
exec 3>>"$output" 4<"$output"
rm "$output"
tail -c +1 -f -s 0.05 --pid=$$ <&4 &
exec "$@" "$script" </dev/null >&3 2>&3 3>&- 4<&-
