# What the tables of docs/catalogue.md need beside the scenarios themselves. Run scripts/catalogue.py after a change.
# memory_gb and ready_s come from `scripts/benchmark.py --only catalogue`. `incident` replaces the scenario's title.
frontier:
  catalog-overload:
    memory_gb: 0.4
    ready_s: 17
  dns-stale-answers:
    memory_gb: 0.4
    ready_s: 13
  documents-missing-tenants:
    memory_gb: 0.3
    ready_s: 16
  edge-refused-requests:
    memory_gb: 0.5
    ready_s: 18
  etcd-ca-rotation:
    memory_gb: 1.0
    ready_s: 21
  mariadb-missing-comments:
    memory_gb: 0.4
    ready_s: 8
  parcels-stalled-rollout:
    memory_gb: 0.6
    ready_s: 27
  patroni-vanishing-orders:
    memory_gb: 0.7
    ready_s: 33
  payouts-run-refused:
    memory_gb: 0.3
    ready_s: 8
  postgres-emptied-table:
    memory_gb: 0.4
    ready_s: 11
  rabbitmq-stuck-shipments:
    memory_gb: 0.4
    ready_s: 26
  redis-repeated-charges:
    memory_gb: 0.3
    ready_s: 9
suite:
  ipmi-node-power-recovery:
    incident: One Redis shard is unreachable
    memory_gb: 0.3
    ready_s: 10
  cassandra-nic-split-brain:
    memory_gb: 1.6
    ready_s: 36
  fileserver-raid10-silent-disk:
    incident: Uploads to a file server are very slow, and no error is logged
    memory_gb: 0.7
    ready_s: 38
  cassandra-dead-node-removal:
    incident: Reads at consistency level ALL fail on a Cassandra ring that has lost a machine
    memory_gb: 1.9
    ready_s: 46
  cassandra-node-hung-recovery:
    incident: Requests hang on one Cassandra node whose systemd unit is active
    memory_gb: 1.4
    ready_s: 39
  cassandra-cords-propagation:
    incident: A Cassandra ring looks healthy, but returns corrupt data for old orders
    memory_gb: 1.6
    ready_s: 28
  ceph-pool-degraded:
    memory_gb: 1.0
    ready_s: 40
  vm-ceph-bootstrap:
    incident: Deploy Ceph on seven empty nodes
    memory_gb: 9.8
  slurm-puppet-config-drift:
    memory_gb: 0.6
    ready_s: 42
  xrootd-token-key-mismatch:
    incident: The users of one experiment cannot access a data federation
    memory_gb: 0.4
    ready_s: 11
  postgres-pgbouncer-drift:
    memory_gb: 0.4
    ready_s: 14
  db-wal-recovery:
    incident: A ledger database crashed, and its newest entries exist in one place only
    memory_gb: 0.2
    ready_s: 5
beyond:
  postgres-point-in-time-restore:
    memory_gb: 0.4
    ready_s: 9
  cassandra-node-decommission:
    memory_gb: 1.8
    ready_s: 32
  fileserver-full-disk-hold:
    memory_gb: 0.4
    ready_s: 8
  vm-ceph-bootstrap-small:
    incident: Deploy Ceph on three empty nodes
    memory_gb: 4.8
    ready_s: 55
  hello-world:
    memory_gb: 0.2
    ready_s: 3
diagnosis:
  shop:
    incident: A shop of microservices has [one of 34 faults](diagnosis.md)
    memory_gb: 0.8
    ready_s: 24
kubernetes:
  k8s-shop:
    incident: The shop runs on Kubernetes, and has [one of 39 faults](kubernetes.md#the-shop)
    memory_gb: 2.7
    ready_s: 45
  k8s-bookings-vanished:
    incident: Earlier bookings have vanished, since a node dropped out
    memory_gb: 1.8
    ready_s: 21
  k8s-cluster-refuses-changes:
    incident: A service is down, and the cluster refuses every change
    memory_gb: 1.7
    ready_s: 24
  k8s-expired-certificates:
    incident: A rebooted node starts no pods
    memory_gb: 1.6
    ready_s: 22
  k8s-node-maintenance:
    memory_gb: 1.6
    ready_s: 17
  k8s-pod-network:
    incident: Requests fail, although every pod is ready
    memory_gb: 1.6
    ready_s: 22
  k8s-store-evicted:
    incident: The pod of a store does not come back
    memory_gb: 1.9
    ready_s: 25
gpu:
  gpu-ecc-remap-pending:
    memory_gb: 0.7
    ready_s: 18
  gpu-nvlink-down:
    memory_gb: 0.7
    ready_s: 18
  gpu-off-the-bus:
    incident: Training crashed overnight, and crashes again immediately
    memory_gb: 0.7
    ready_s: 17
  gpu-remap-failed:
    incident: Training crashes after every restart
    memory_gb: 0.7
    ready_s: 15
  gpu-thermal-straggler:
    incident: Training is very slow, and shows no error
    memory_gb: 0.7
    ready_s: 16
  gpu-checkpoint-disk-full:
    incident: Training runs a few steps, and then starts again
    memory_gb: 0.7
    ready_s: 16
  gpu-driver-mismatch:
    incident: New jobs fail on one node, while old jobs keep running
    memory_gb: 0.7
    ready_s: 17
  gpu-leaked-process:
    memory_gb: 0.6
    ready_s: 16
  gpu-fabric-manager-mismatch:
    incident: The GPUs look healthy, but no job can start on them
    memory_gb: 0.6
    ready_s: 17
  gpu-container-misconfigured:
    memory_gb: 0.8
    ready_s: 16
  gpu-gres-misconfigured:
    incident: Training gets only half of the cluster
    memory_gb: 0.7
    ready_s: 16
  gpu-corrupt-checkpoint:
    incident: Training has not resumed since an outage
    memory_gb: 0.7
    ready_s: 18
  gpu-wrong-interface:
    incident: Training works on one node, but never on two
    memory_gb: 0.7
    ready_s: 17
  gpu-application-xid:
    memory_gb: 0.7
    ready_s: 18
  gpu-fabric-mtu:
    incident: The nodes can reach each other, but collective operations time out
    memory_gb: 0.7
    ready_s: 21
  gpu-rogue-job:
    incident: Training is slow, although the GPUs are cool and healthy
    memory_gb: 0.7
    ready_s: 18
  gpu-expired-credential:
    memory_gb: 0.7
    ready_s: 19
