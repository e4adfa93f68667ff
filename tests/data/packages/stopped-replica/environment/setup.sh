#!/bin/bash
set -euo pipefail
if command -v cassandra >/dev/null && [[ -f /etc/cassandra/cassandra.yaml ]]; then
  exit 0
fi
echo "this example does not install Cassandra; run it with --stack cassandra" >&2
exit 1
