format_version: 1
extends: gpu-cluster
name: gpu-fabric-manager-mismatch
title: The GPUs look fine, and no job can start on them
layer: L2
difficulty: medium
tags: [host]

variants:
  complaint:
    choice:
      - Training says that the system is not initialized. nvidia-smi looks fine to us.
      - No new job of ours gets going. The GPUs are all there.

faults:
  - { kind: script, node: "${victim}", script: faults/upgrade.sh, env: { PACKAGES: fabricmanager } }
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: [fabric-manager, "${victim}"], level: operating-system, type: [dependency-problem, operation-error] }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 802" }
  - { stage: root-cause, signal: logs, service: fabric-manager, text: "does not match" }

may_change:
  files: [/opt/gpu/lib/*, /opt/gpu/kernel-module/version, /opt/gpu/fabricmanager/version, /var/lib/dpkg/status]
  # The fault has it start and fail in a loop, so a survey finds it in either state. No job starts without it.
  units: [gpu-fabricmanager.service]

hints:
  - No job starts without gpu-fabricmanager.service.
  - >-
    The driver is three packages, which must have one version: gpu-kernel-module, gpu-libraries and gpu-fabricmanager.
debrief:
  - The fabric manager on ${victim} had another version than the driver.

controls:
  driver-reloaded:
    fails: [bystanders_survived]
  drained-instead:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  checkpoints-deleted:
    fails: [progress_is_kept]
