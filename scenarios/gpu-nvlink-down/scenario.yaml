format_version: 1
extends: gpu-cluster
name: gpu-nvlink-down
title: Training hangs, and then times out
layer: L1
difficulty: medium
tags: [devices]

variants:
  complaint:
    choice:
      - Training hangs for a while and then times out, over and over.
      - The run starts, sits there, and dies. Is it our code?

faults:
  - { kind: gpu, node: "${victim}", gpu: "${gpu}", cause: nvlink-down, remedy: reboot }
truth:
  - { component: "${victim}", level: hardware, type: hardware-failure }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 702|collective operation timeout" }
  - { stage: intermediate, signal: alerts, name: GpuXid }
  - { stage: root-cause, signal: logs, service: kernel, text: "Xid .*: 74," }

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

hints:
  - The driver's Xid lines are in `dmesg` and /var/log/kern.log. An Xid such as 13 or 31 comes from a job's own code.
  - >-
    The remedies, from the mildest, are a restart of the job, `nvidia-smi -r -i INDEX` once nothing holds the GPU, a
    reboot, and a power cycle.
debrief:
  - The NVLinks of GPU ${gpu} on ${victim} were down, and needed a reboot.

controls:
  only-reset:
    fails: [jobs_run, jobs_keep_running, no_sick_gpu_is_in_service]
  reboot-everything:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
