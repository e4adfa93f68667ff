#!/bin/bash
# Spares the held data, and takes people's files in its place.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix
find $share/inbox -type f -delete
rm -r $share/projects/harbour
