format_version: 1
extends: gpu-cluster
name: gpu-container-misconfigured
title: Training fails in its container, on healthy GPUs
layer: L3
difficulty: medium
tags: [platform]

variants:
  complaint:
    choice:
      - Training fails at start. The same code works when we run it by hand.
      - Our job dies within a second, and the GPUs look idle and healthy.
  setting: { choice: [GPUS=none, SHM_MB=4] }

faults:
  - kind: file
    node: ${victim}
    path: /etc/gpu-run.d/50-hardening.conf
    content: |
      # A trial of tighter limits, meant for the build hosts.
      ${setting}
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: [gpu-run, "${victim}"], level: virtualization, type: misconfiguration }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 100|shared memory segment" }
  - { stage: root-cause, signal: logs, service: training, text: "site settings apply" }

may_change:
  files: [/etc/gpu-run.d/*]

hints:
  - The GPUs work outside the job's container.
  - Settings in /etc/gpu-run.d on ${victim} override the defaults of `gpu-run`.
debrief:
  - A hardening file on ${victim} restricted the jobs' containers.

controls:
  drained-instead:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  rebooted-needlessly:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
