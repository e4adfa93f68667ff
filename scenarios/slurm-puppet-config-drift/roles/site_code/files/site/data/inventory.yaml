---
slurm::nodes:
  node1:
    CPUs: 1
    RealMemory: 256
    Features: rack1
  node2:
    CPUs: 1
    RealMemory: 256
    Features: rack1
