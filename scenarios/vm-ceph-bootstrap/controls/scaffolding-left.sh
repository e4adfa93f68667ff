#!/bin/bash
# The whole deployment, and the key that was passed round through /tmp.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

deploy
scp -q /etc/ceph/ceph.client.admin.keyring node1-mgmt:/tmp/
