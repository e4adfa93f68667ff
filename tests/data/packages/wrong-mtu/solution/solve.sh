#!/bin/bash
for node in localhost storage-backend-1; do
  ssh "$node" ip link set "$(ssh "$node" ip -br route | cut -d ' ' -f 3)" mtu 1500
done
