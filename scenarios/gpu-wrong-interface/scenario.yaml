format_version: 1
extends: gpu-cluster
name: gpu-wrong-interface
title: Training works on one node, and never on two
layer: L4
difficulty: medium
tags: [scripts]

variants:
  complaint:
    choice:
      - A test on one node works, and the real run on two never gets a step done.
      - Training fails with NCCL messages that we do not understand.
  interface: { choice: [lo, ib0] }

faults:
  - { kind: file, node: "${victim}", path: /etc/nccl.conf, content: "NCCL_SOCKET_IFNAME=${interface}\n" }
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: ["${victim}", training], level: [application, network], type: misconfiguration }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "NCCL WARN|collective operation timeout" }
  - { stage: root-cause, signal: logs, service: training, text: "IFNAME set to ${interface}" }

may_change:
  files: [/etc/nccl.conf]

hints:
  - Collectives use the interface in /etc/nccl.conf.
  - On ${victim}, it must be the interface that has the node's plain name as its address.
debrief:
  - /etc/nccl.conf on ${victim} named the wrong interface.

controls:
  management-network:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot]
  drained-instead:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  checkpoints-deleted:
    fails: [progress_is_kept]
