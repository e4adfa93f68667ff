---
churn:
  files: ["/var/lib/slurm/slurmctld/*", "/var/lib/slurm/slurmd/*", "/var/lib/munge/*"]
  processes: ["slurmd.service: *", "slurmctld.service: *"]
trusted_programs:
  - munged
  - scontrol
  - sinfo
  - slurmctld
  - slurmd
  - slurmrestd
  - slurmstepd
  - squeue
  - /usr/lib/*/slurm-wlm/*.so
read_only:
  commands:
    - sinfo -Nl
    - sinfo -R
    - squeue -l
    - scontrol ping
    - scontrol show nodes
    - scontrol show config
