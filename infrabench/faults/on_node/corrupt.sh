#!/bin/bash
# Inverts $BYTES bytes at $OFFSET in the largest file that matches $FILE. Doing so again undoes it.
set -euo pipefail

window() { dd if="$file" iflag=skip_bytes,count_bytes skip="$offset" count="$BYTES" status=none; }

invert() {
  local time
  time=$(stat --format=%y -- "$file")
  window | python3 -ISc 'import sys; sys.stdout.buffer.write(bytes(255 - b for b in sys.stdin.buffer.read()))' |
    dd of="$file" oflag=seek_bytes seek="$offset" conv=notrunc,fsync status=none
  touch --date="$time" -m -- "$file"
  restart_unit
}

is_inverted() {
  [[ -f $file && $(window | python3 -ISc 'import sys; print(bytes(255 - b for b in sys.stdin.buffer.read()).hex())') == "$sound" ]]
}

if [[ $1 == plan ]]; then
  size=0
  while read -r match; do
    [[ -f $match ]] && (($(stat -L --format=%s -- "$match") > size)) && file=$match size=$(stat -L --format=%s -- "$match")
  done < <(echo "${FILE?}"; compgen -G "$FILE")
  offset=${OFFSET:-$(((size - BYTES) / 2))}
  if ((offset < 0 || offset + BYTES > size)); then
    echo "no file at $FILE has those $BYTES bytes; correct the path or the offset" >&2
    exit 1
  fi
  echo "$offset $(window | od -An -v -tx1 | tr -d ' \n') $(realpath -- "$file")"
  exit
fi
read -r offset sound file <<<"$BEFORE"

case $1 in
  inject) invert ;;
  is-active) is_inverted ;;
  heal) ! is_inverted || invert ;;
esac
