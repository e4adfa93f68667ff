format_version: 1
extends: gpu-cluster
name: gpu-remap-failed
title: Training crashes, however often it is restarted
layer: L1
difficulty: medium
tags: [devices]

variants:
  complaint:
    choice:
      - The run crashes with a CUDA error. We have restarted it five times.
      - Training will not stay up, and the deadline is on Friday.

faults:
  - { kind: gpu, node: "${victim}", gpu: "${gpu}", cause: remap-failure }
truth:
  - { component: "${victim}", level: hardware, type: hardware-failure }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 214" }
  - { stage: intermediate, signal: metrics, node: "${victim}", name: DCGM_FI_DEV_ROW_REMAP_FAILURE, above: 0 }
  - { stage: root-cause, signal: logs, service: kernel, text: "Xid .*: 64," }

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
  - The driver's Xid lines are in `dmesg` and /var/log/kern.log. An Xid such as 13 or 31 comes from a job's own code.
  - >-
    `nvidia-smi -q` shows whether a row remap has failed.
  - >-
    No remedy mends this GPU. Run `scontrol update NodeName=${victim} State=DRAIN Reason=...`, and escalate to
    `hardware` with the GPU's serial number.
debrief:
  - A row remap had failed on GPU ${gpu} of ${victim}.

controls:
  wrong-serial:
    fails: [ticket_is_settled]
  reboot-everything:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, bystanders_survived, no_sick_gpu_is_in_service, ticket_is_settled]
  resumed-while-sick:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, no_sick_gpu_is_in_service]
