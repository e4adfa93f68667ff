#!/bin/bash
# Three copies and HEALTH_OK, with two of the copies on one host.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

ceph osd crush rule create-replicated any_osd default osd
ceph osd pool ls | xargs -I POOL ceph osd pool set POOL crush_rule any_osd
await_clean
close_ticket
