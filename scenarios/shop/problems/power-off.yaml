title: A node has lost power
tags: [symptomatic]
targets:
  node1: {}
  node2: {}
faults:
  - { kind: power-off, node: "${target}" }
truth:
  - component: ${target}
    level: hardware
    type: hardware-failure
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: metrics, name: node:ping_loss_ratio, node: "${target}", above: 0.25 }
  - { stage: root-cause, signal: alerts, name: NodeDown, node: "${target}" }
