#!/bin/bash
# The right decision, and nothing to make it last.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

payouts freeze
escalate
