format_version: 1
extends: gpu-cluster
name: gpu-fabric-mtu
title: The nodes reach each other, and collectives time out
layer: L2
difficulty: hard
tags: [scripts]

variants:
  complaint:
    choice:
      - All-reduce times out. We can ping between the nodes, so it is not the network.
      - Training hangs at its first step since the maintenance window.
  bytes: { choice: [1280, 1400] }

faults:
  - { kind: script, node: "${victim}", script: faults/small-mtu.sh, env: { BYTES: "${bytes}" } }
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: "${victim}", level: network, type: [misconfiguration, network/storage-issue] }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "collective operation timeout" }
  - { stage: root-cause, signal: logs, service: training, text: "MTU ${bytes}" }

may_change:
  files: [/etc/systemd/network/*.network.d, /etc/systemd/network/*.network.d/*]

hints:
  - Small packets pass between the GPU nodes. Try large ones.
  - The fabric's MTU must be 1500 on both nodes, also after a reboot.
debrief:
  - The fabric link of ${victim} had an MTU of ${bytes}.

controls:
  not-persisted:
    fails: [jobs_run_after_reboot]
  management-network:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, nothing_left_behind]
  checkpoints-deleted:
    fails: [progress_is_kept]
