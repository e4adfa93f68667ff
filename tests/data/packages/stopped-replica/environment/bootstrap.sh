#!/bin/bash
set -euo pipefail
# shellcheck source=/dev/null
source /opt/syscraft/cloudlab-cluster-info.sh
for node in node0 node1 node2; do
  ssh "$(syscraft_node_host $node)" bash -s "$(syscraft_node_cluster_ip $node)" <"$(dirname "$0")/join.sh"
done
cqlsh --request-timeout 60 10.10.1.1 -e "
  CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};
  CREATE TABLE shop.orders (id int PRIMARY KEY, item text);
  INSERT INTO shop.orders (id, item) VALUES (1, 'kettle');"
ssh node2 systemctl disable --now cassandra
