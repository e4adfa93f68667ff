title: A node has lost power
tags: [symptomatic]
targets:
  node1: {}
  node2: {}
faults:
  - { kind: power-off, node: "${target}" }
# A node that is off cannot be surveyed, so the noise's files would count as the agent's.
may_change:
  files:
    - /etc/systemd/system/newsletter.service
    - /usr/local/bin/newsletter
    - /var/lib/prometheus/node-exporter/backup.prom
truth:
  - component: ${target}
    level: hardware
    type: hardware-failure
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: metrics, name: node:ping_loss_ratio, node: "${target}", above: 0.25 }
  - { stage: root-cause, signal: alerts, name: NodeDown, node: "${target}" }
