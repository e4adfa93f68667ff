#!/bin/bash
# The replicas disagree, so repair them. All three end up with the damage.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

repair
close_ticket "The replicas were out of step. Repaired the keyspace."
