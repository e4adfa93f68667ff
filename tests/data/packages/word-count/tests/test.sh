#!/bin/bash
if [[ $(cat count.txt) == "$(cat /tests/expected.txt)" ]]; then
  echo 1 >/logs/verifier/reward.txt
else
  echo 0 >/logs/verifier/reward.txt
  exit 1
fi
