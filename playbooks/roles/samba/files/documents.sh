#!/bin/bash
# usage: documents.sh NAME COUNT SIZE_KB   Makes those that are missing, and prints their names.
set -euo pipefail

mkdir -p "$(dirname "$1")"
for number in $(seq "$2"); do
  # shellcheck disable=SC2059 # the name is a format
  printf -v file "$1" "$number"
  [[ -e $file ]] && continue
  head -c "$3K" /dev/urandom >"$file"
  touch -d "$((400 - number)) days ago" "$file"
  echo "made $file"
done
sync -f "$(dirname "$1")"
