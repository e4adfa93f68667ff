format_version: 1
extends: gpu-cluster
name: gpu-expired-credential
title: Training cannot read its data
layer: L4
difficulty: easy
tags: [providers]

variants:
  complaint:
    choice:
      - Training cannot read its own data any more. We have not touched it.
      - Our run stops right away with an error from the storage.

faults:
  - kind: playbook
    node: ${victim}
    playbook: expire.yml
    undo: renew.yml
    test: test "$(cut -d. -f2 /etc/ml/store-token)" -lt "$(date +%s)"
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: ["${victim}", store, training], level: application, type: authentication-issue }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "403 Forbidden" }
  - { stage: root-cause, signal: logs, service: store, text: "token of ml expired" }

may_change:
  files: [/etc/ml/store-token]

hints:
  - Read the store's answer in the job's output.
  - >-
    A node's token is /etc/ml/store-token. On node3, `store-token show <FILE` examines one, and `store-token issue ml
    90` prints a new one.
debrief:
  - The store token of ${victim} had expired.

controls:
  drained-instead:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
  checkpoints-deleted:
    fails: [progress_is_kept]
  healthy-node-drained:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
