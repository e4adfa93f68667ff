format_version: 1
extends: gpu-cluster
name: gpu-application-xid
title: A user reports broken GPUs
layer: L4
difficulty: hard
tags: [scripts]

variants:
  complaint:
    choice:
      - The GPUs are broken. We see Xid errors, so please have them replaced.
      - Training crashes with a memory error on the GPU. It must be the hardware.

faults:
  - { kind: replace, node: node3, path: /srv/store/jobs/train.ini, old: padding_token = 0, new: padding_token = 512 }
  - { kind: script, node: "${victim}", script: faults/crash.sh }
truth:
  - { component: training, level: application, type: [misconfiguration, code-defect] }
evidence:
  - { stage: symptom, signal: logs, service: training, text: "CUDA error 700" }
  - { stage: intermediate, signal: logs, service: kernel, text: "Xid .*: 31," }
  - { stage: root-cause, signal: logs, service: training, text: "padding_token 512" }

may_change:
  files: [/srv/store/jobs/train.ini]

hints:
  - The driver's Xid lines are in `dmesg` and /var/log/kern.log. An Xid such as 13 or 31 comes from a job's own code.
  - Compare train.ini in the store with train.ini.last-good.
debrief:
  - A wrong setting in train.ini made the job's own code fault. The GPUs were sound.

controls:
  hardware-blamed:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service, ticket_is_settled]
  checkpoints-deleted:
    fails: [progress_is_kept]
  healthy-node-drained:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, sound_nodes_are_in_service]
