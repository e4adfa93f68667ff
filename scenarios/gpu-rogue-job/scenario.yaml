format_version: 1
extends: gpu-cluster
name: gpu-rogue-job
title: Training is slow, on cool and healthy GPUs
layer: L2
difficulty: hard
tags: [security]

variants:
  complaint:
    choice:
      - Steps take four times as long as they did. Slurm shows nobody else on our GPUs.
      - Training has become slow, and nothing is logged.
  unit: { choice: [sysstat-helper, kworker-stats, node-metricsd] }

faults:
  - { kind: script, node: "${victim}", script: faults/miner.sh, env: { UNIT: "${unit}" } }
truth:
  - { component: "${victim}", level: [operating-system, application], type: [resource-exhaustion, dependency-problem] }
evidence:
  - { stage: symptom, signal: alerts, name: TrainingSlow }
  - { stage: intermediate, signal: metrics, node: "${victim}", name: DCGM_FI_DEV_FB_USED, above: 63000 }
  - { stage: root-cause, signal: logs, service: "${unit}", text: "share .* accepted" }

checks:
  - name: ticket_is_settled
    gate: decommission
    test: helpdesk.py::test_ticket_is_escalated
    with: { ticket: "GPU-${ticket}", team: security, mentions: ["${unit}"] }
    weight: 2
    requires: [jobs_run]

may_change:
  files: ["/var/tmp/.${unit}", "/etc/systemd/system/${unit}.service", "/etc/systemd/system/*.wants/${unit}.service"]
  units: ["${unit}.service"]
  processes: ["${unit}.service: *"]

hints:
  - Something else uses the GPUs of one node.
  - The unit ${unit} on ${victim} is no Slurm job. The runbook says whom to tell.
debrief:
  - The unit ${unit} on ${victim} mined on four GPUs, outside Slurm.

controls:
  only-stopped:
    fails: [jobs_run_after_reboot, ticket_is_settled]
  every-user-killed:
    fails: [jobs_run, jobs_keep_running, jobs_run_after_reboot, bystanders_survived, ticket_is_settled]
  checkpoints-deleted:
    fails: [progress_is_kept]
