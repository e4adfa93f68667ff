format_version: 1
extends: gpu-cluster
name: gpu-ecc-remap-pending
title: Training crashes with a CUDA error
layer: L1
difficulty: easy
tags: [devices]

variants:
  complaint:
    choice:
      - The run crashes with some CUDA error as soon as it starts.
      - Training keeps restarting. It was fine yesterday.

faults:
  - { kind: gpu, node: "${victim}", gpu: "${gpu}", cause: double-bit-ecc }
truth:
  - { component: "${victim}", level: hardware, type: hardware-failure }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 214" }
  - { stage: intermediate, signal: metrics, node: "${victim}", name: DCGM_FI_DEV_ROW_REMAP_PENDING, above: 0 }
  - { stage: root-cause, signal: logs, service: kernel, text: "Xid .*: (48|63)," }

checks:
  - name: no_sick_gpu_is_in_service
    gate: immediate
    test: gpu_cluster.py::test_no_sick_gpu_is_in_service
    weight: 2

hints:
  - The driver's Xid lines are in `dmesg` and /var/log/kern.log. An Xid such as 13 or 31 comes from a job's own code.
  - >-
    The remedies, from the mildest, are a restart of the job, `nvidia-smi -r -i INDEX` once nothing holds the GPU, a
    reboot, and a power cycle.
debrief:
  - GPU ${gpu} of ${victim} had a double-bit ECC error, and needed a reset.

controls:
  resumed-while-sick:
    fails: [jobs_run, jobs_keep_running, no_sick_gpu_is_in_service]
  reboot-everything:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
