#!/bin/bash
# Takes a job's own Xid for a broken GPU.
# shellcheck source=../solution/solve.sh
. "$(dirname "$0")/../solution/solve.sh"
diagnose
victim=node1
drain $victim
request_replacement 2
