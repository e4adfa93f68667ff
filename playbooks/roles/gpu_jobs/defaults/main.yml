---
# The node that keeps datasets and checkpoints.
gpu_jobs_store: "{{ groups['all'] | sort | last }}"
gpu_jobs_store_port: 9000
