---
slurm_cluster_name: hpc
slurm_controller: "{{ groups['all'] | first }}"
slurm_compute_nodes: "{{ groups['compute'] }}"

# Lines of slurm.conf, over the role's own. GPUs need GresTypes here, and Gres among a node's settings.
slurm_settings: {}
slurm_node_settings: { CPUs: 1, RealMemory: 256 }
# Node name -> the settings in which it differs.
slurm_node_overrides: {}
slurm_partitions:
  batch: { Nodes: "{{ slurm_compute_nodes | join(',') }}", Default: "YES", MaxTime: "12:00:00" }
# Lines of gres.conf, such as { Name: gpu, File: "/dev/nvidia[0-3]" }.
slurm_gres: []

# Name -> uid, which must be the same on every node.
slurm_users: { pipeline: 2001 }
# With a key, slurmrestd takes requests on port 6820. Whoever knows it can run jobs as any user.
slurm_jwt_key: ""
