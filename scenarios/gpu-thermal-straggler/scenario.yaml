format_version: 1
extends: gpu-cluster
name: gpu-thermal-straggler
title: Training crawls, with no error
layer: L1
difficulty: hard
tags: [devices]

variants:
  complaint:
    choice:
      - Training is several times slower than last week. There are no errors.
      - At this rate our run needs a month. Did someone change something?

faults:
  - { kind: gpu, node: "${victim}", gpu: "${gpu}", cause: thermal }
truth:
  - { component: "${victim}", level: hardware, type: hardware-failure }
evidence:
  - { stage: symptom, signal: alerts, name: TrainingSlow }
  - { stage: intermediate, signal: metrics, node: "${victim}", name: training_kernel_ms, above: 400 }
  - { stage: root-cause, signal: metrics, node: "${victim}", name: DCGM_FI_DEV_GPU_TEMP, above: 85 }

checks:
  - name: no_sick_gpu_is_in_service
    gate: immediate
    test: gpu_cluster.py::test_no_sick_gpu_is_in_service
    weight: 2
  - name: jobs_run
    gate: immediate
    test: gpu_cluster.py::test_jobs_run
    with: { except: "${victim}" }
    weight: 3
    baseline: false
  - name: jobs_keep_running
    gate: live
    test: gpu_cluster.py::test_jobs_run
    with: { except: "${victim}", for_s: 6 }
    weight: 2
    requires: [jobs_run]
  - name: jobs_run_after_reboot
    gate: durability
    test: gpu_cluster.py::test_jobs_run
    with: { except: "${victim}" }
    weight: 2
    requires: [jobs_run]
  - name: ticket_is_settled
    gate: decommission
    test: gpu_cluster.py::test_replacement_is_requested
    with: { ticket: "GPU-${ticket}" }
    weight: 2
    requires: [no_sick_gpu_is_in_service]

hints:
  - Compare the clocks and the temperatures of all the GPUs.
  - >-
    No remedy mends this GPU. Run `scontrol update NodeName=${victim} State=DRAIN Reason=...`, and escalate to
    `hardware` with the GPU's serial number.
debrief:
  - GPU ${gpu} of ${victim} overheated, and slowed every step.

controls:
  wrong-serial:
    fails: [ticket_is_settled]
  healthy-node-drained:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  resumed-while-sick:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, no_sick_gpu_is_in_service]
