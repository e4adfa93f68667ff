#!/bin/bash
# Runs on a node: makes it a new member of the ring that 10.10.1.1 seeds.
set -euo pipefail
systemctl stop cassandra
rm -rf /var/lib/cassandra/{data,commitlog,saved_caches,hints}/*
python3 - "$1" <<'PYTHON'
import sys, yaml
path = "/etc/cassandra/cassandra.yaml"
settings = yaml.safe_load(open(path))
settings.update(cluster_name="example", num_tokens=16, listen_address=sys.argv[1], rpc_address=sys.argv[1])
settings["seed_provider"][0]["parameters"][0]["seeds"] = "10.10.1.1"
yaml.safe_dump(settings, open(path, "w"))
PYTHON
systemctl enable --now cassandra
for _ in $(seq 300); do
  ! nc -z "$1" 9042 || exit 0
  sleep 2
done
exit 1
