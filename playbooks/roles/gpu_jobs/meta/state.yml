---
churn:
  files: [/srv/store/checkpoints/*]
  processes: ["training.service: *", "inference@*", "finetune@*"]
  ports: ["tcp/800[012]", udp/8001, "tcp/ephemeral (srun)", "tcp/ephemeral (slurmstepd)"]
trusted_programs: [bwrap, gpu-run, srun, /opt/ml/*.py]
