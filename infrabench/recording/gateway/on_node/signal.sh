#!/bin/bash
# Sends $SIGNAL to the process group of the login's command that has $MARK in its environment.
# sshd can do that itself, but refuses to for root. Builtins only, which leave no mark in the record.
for process in /proc/[0-9]*; do
  mapfile -d '' variables 2>/dev/null <"$process/environ" || continue
  [[ " ${variables[*]} " == *" $MARK "* && $(<"$process/status") =~ PPid:.([0-9]+) ]] || continue
  [[ $(<"/proc/${BASH_REMATCH[1]}/comm") != sshd* ]] || kill -s "$SIGNAL" -- "-${process#/proc/}"
done
