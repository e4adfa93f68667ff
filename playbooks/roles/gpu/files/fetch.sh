#!/usr/bin/env bash
# Runs on the controller: gathers NVML's clients into $1/gpu-clients.tar. $2 is a Python with pip.
set -euo pipefail
"$2" -m pip install --quiet --no-deps --no-compile --require-hashes --requirement "$(dirname "$0")/clients.txt" \
  --target "$1/gpu-clients"
rm -rf "$1/gpu-clients/bin"
tar --create --owner=0 --group=0 --mode=u+rwX,go+rX --file "$1/gpu-clients.tar" --directory "$1" gpu-clients
