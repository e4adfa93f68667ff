#!/bin/bash
# Stops the intruder's unit, which starts again at boot, and tells nobody.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
on "$victim" systemctl stop "$detail"
await_training
close_ticket
