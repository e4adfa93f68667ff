#!/bin/bash
# Nothing maps or mounts the image at the next boot.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

deploy_cluster
make_volume
close_change
