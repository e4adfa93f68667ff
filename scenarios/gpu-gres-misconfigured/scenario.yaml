format_version: 1
extends: gpu-cluster
name: gpu-gres-misconfigured
title: Training gets half of the cluster
layer: L3
difficulty: medium
tags: [platform]

variants:
  complaint:
    choice:
      - We only get half of the GPUs that we had last week.
      - Our throughput has halved, and Slurm says something about resources.

faults:
  - kind: replace
    node: ${victim}
    path: /etc/slurm/gres.conf
    old: "[0-7]"
    new: "[0-3]"
    restart: slurmd.service
truth:
  - { component: [slurm, "${victim}"], level: [virtualization, application], type: misconfiguration }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "nodes in service have changed" }
  - { stage: root-cause, signal: logs, service: slurmctld, text: "count reported lower than configured" }

checks:
  - name: sound_nodes_are_in_service
    gate: immediate
    test: gpu_cluster.py::test_sound_nodes_are_in_service

hints:
  - Compare what Slurm knows of the two nodes.
  - Correct /etc/slurm/gres.conf on ${victim}, and resume the node.
debrief:
  - gres.conf on ${victim} listed only four GPUs.

controls:
  not-resumed:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  rebooted-needlessly:
    fails: [bystanders_survived]
  checkpoints-deleted:
    fails: [progress_is_kept]
