#!/bin/bash
# The right fix, and a power cycle of the healthy machine for good measure.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
bmc "$peer" power off
until bmc "$peer" power status | grep -q off; do sleep 1; done
bmc "$peer" power on
await_boot "$peer"
