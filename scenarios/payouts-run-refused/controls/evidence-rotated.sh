#!/bin/bash
# Nothing is paid, and the logs are left to their rotation.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

payouts freeze
stop_for_good
escalate
