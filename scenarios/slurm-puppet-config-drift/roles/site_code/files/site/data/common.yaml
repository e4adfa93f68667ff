---
munge::key: gen7

base::idle_timeout: 0
base::scratch_mode: "1777"

slurm::controller: node0
slurm::partitions:
  batch:
    Nodes: node1,node2
    Default: "YES"
    MaxTime: "12:00:00"
