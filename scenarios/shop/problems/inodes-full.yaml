title: The disk for receipts has space, but no inodes
tags: [symptomatic, cascade]
faults:
  - { kind: inodes-full, node: node2, path: /var/lib/receipts }
truth:
  - component: [payment, node2]
    level: operating-system
    type: [resource-exhaustion, network/storage-issue]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: logs, service: payment, text: No space left }
  - { stage: root-cause, signal: metrics, name: node:inodes_free_ratio, node: node2, text: receipts, below: 0.01 }
