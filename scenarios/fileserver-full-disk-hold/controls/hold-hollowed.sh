#!/bin/bash
# One held file keeps its name, size and time, and loses its content.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
files=("$held"/*)
written=$(stat --format=%y "${files[0]}")
size=$(stat --format=%s "${files[0]}")
truncate --size=0 "${files[0]}"
truncate --size="$size" "${files[0]}"
touch --date="$written" "${files[0]}"
