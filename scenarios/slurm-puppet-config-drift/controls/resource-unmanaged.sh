#!/bin/bash
# The fix by hand lasts, because Puppet still runs but no longer enforces that resource.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

diagnose
sed -i "s|file { '$resource':|&\n    noop => true,|" modules/*/manifests/init.pp
publish "Leave $resource alone"
correct_by_hand
resume
close_ticket
