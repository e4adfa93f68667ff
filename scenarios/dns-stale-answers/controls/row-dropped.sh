#!/bin/bash
# The bad row is deleted, and its machine loses its name.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

LC_ALL=C sed -Ei '/\xe9|\/24,|,live$/d' /srv/ipam/hosts.csv
fix
