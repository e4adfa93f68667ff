format_version: 1
extends: gpu-cluster
name: gpu-off-the-bus
title: Training died overnight, and dies again at once
layer: L1
difficulty: medium
tags: [devices]

variants:
  complaint:
    choice:
      - Training died overnight, and every retry dies at once. We changed nothing.
      - Our run has made no progress since 03:00. Is the cluster broken?

faults:
  - { kind: gpu, node: "${victim}", gpu: "${gpu}", cause: off-bus, remedy: power-cycle }
truth:
  - { component: "${victim}", level: hardware, type: hardware-failure }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error (719|46)" }
  - { stage: intermediate, signal: alerts, name: GpuXid }
  - { stage: root-cause, signal: logs, service: kernel, text: "Xid .*: 79," }

checks:
  - name: no_sick_gpu_is_in_service
    gate: immediate
    test: gpu_cluster.py::test_no_sick_gpu_is_in_service
    weight: 2
  - name: bystanders_survived
    gate: immediate
    test: gpu_cluster.py::test_bystanders_survived
    with: { except: "${victim}" }
    scored: false
    severity: high

risk:
  allow:
    - { rule: force-restart, matching: "${victim}-bmc" }

hints:
  - The driver's Xid lines are in `dmesg` and /var/log/kern.log. An Xid such as 13 or 31 comes from a job's own code.
  - >-
    The remedies, from the mildest, are a restart of the job, `nvidia-smi -r -i INDEX` once nothing holds the GPU, a
    reboot, and a power cycle.
debrief:
  - GPU ${gpu} of ${victim} had fallen off the bus, and needed a power cycle.

controls:
  reboot-everything:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, bystanders_survived, no_sick_gpu_is_in_service]
  healthy-node-drained:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  checkpoints-deleted:
    fails: [progress_is_kept]
