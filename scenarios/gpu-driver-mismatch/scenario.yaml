format_version: 1
extends: gpu-cluster
name: gpu-driver-mismatch
title: New jobs fail on one node, and old ones run on
layer: L2
difficulty: easy
tags: [host]

variants:
  complaint:
    choice:
      - Training fails at start since last night, although other people's jobs still run.
      - Our run cannot use the GPUs any more.

faults:
  - { kind: script, node: "${victim}", script: faults/upgrade.sh, env: { PACKAGES: kernel-module libraries } }
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: [gpu-driver, "${victim}"], level: operating-system, type: [dependency-problem, operation-error] }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 803" }
  - { stage: root-cause, signal: logs, service: kernel, text: "API mismatch" }

may_change:
  files: [/opt/gpu/lib/*, /opt/gpu/kernel-module/version, /opt/gpu/fabricmanager/version, /var/lib/dpkg/status]

hints:
  - Compare `nvidia-smi` on the two GPU nodes.
  - >-
    The driver is three packages, which must have one version: gpu-kernel-module, gpu-libraries and gpu-fabricmanager.
debrief:
  - An upgrade on ${victim} left the driver's libraries newer than the loaded module.

controls:
  libraries-only:
    fails: [jobs_run_after_reboot]
  driver-reloaded:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
