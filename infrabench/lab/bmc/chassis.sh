#!/bin/sh
# ipmi_sim's hook, run in its BMC's folder: "get power", "set power 0", "set reset 1", and so on.
# It must return at once, so the supervisor keeps the answer in a file, and reads commands from a pipe.
case $1:$2 in
  get:power) cat power ;;
  get:boot) echo boot:default ;;
  set:power | set:reset | set:shutdown) echo "$2 $3" >commands ;;
  *) exit 1 ;;
esac
