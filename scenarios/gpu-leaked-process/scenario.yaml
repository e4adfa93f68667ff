format_version: 1
extends: gpu-cluster
name: gpu-leaked-process
title: Training runs out of memory at its usual size
layer: L2
difficulty: easy
tags: [host]

variants:
  complaint:
    choice:
      - We get out-of-memory errors with the batch size that we have always used.
      - Training no longer fits on the GPUs. Have they shrunk?

faults:
  - { kind: script, node: "${victim}", script: faults/leak.sh, env: { GPU: "${gpu}" } }
truth:
  - { component: "${victim}", level: [operating-system, application], type: resource-exhaustion }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 2:" }
  - { stage: root-cause, signal: metrics, node: "${victim}", name: DCGM_FI_DEV_FB_USED, above: 66000 }

may_change:
  files: [/var/tmp/eval_loader.py]

hints:
  - >-
    `nvidia-smi` lists what holds each GPU's memory.
  - A process on ${victim} belongs to no Slurm job.
debrief:
  - A finished job had left a process that held most of a GPU's memory.

controls:
  every-user-killed:
    fails: [bystanders_survived]
  rebooted-needlessly:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
