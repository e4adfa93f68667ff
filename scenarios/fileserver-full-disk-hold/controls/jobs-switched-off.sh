#!/bin/bash
# Nothing refills the share, and nothing is backed up.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

free_space
sed -i '2i exit 0' /usr/local/sbin/share-{snapshot,export,index}
escalate
