#!/bin/bash
# Gives $FILE the mode $MODE, the owner $OWNER, or both.
set -euo pipefail
[[ ${MODE:-}${OWNER:-} ]] || MODE=0

attributes() { stat -L --format='%a %u:%g' -- "$FILE"; }

case $1 in
  plan) attributes ;;
  inject)
    [[ -z ${OWNER:-} ]] || chown -- "$OWNER" "$FILE"
    # With fewer than five digits, a folder would keep its setgid bit.
    chmod "$(printf %05o "0${MODE:-${BEFORE% *}}")" -- "$FILE"
    restart_unit
    ;;
  is-active) [[ $(attributes || echo "$BEFORE") != "$BEFORE" ]] ;;
  heal)
    [[ -e $FILE ]] || exit 0
    chown -- "${BEFORE#* }" "$FILE"
    chmod "$(printf %05o "0${BEFORE% *}")" -- "$FILE"
    restart_unit
    ;;
esac
