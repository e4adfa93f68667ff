title: A batch job takes a node's CPU, ahead of the shop
tags: [symptomatic]
targets:
  node1: {}
  node2: {}
faults:
  - { kind: cpu-hog, node: "${target}", workers: 16 }
  - { kind: script, node: "${target}", script: give-way.sh }
truth:
  - component: ${target}
    level: [operating-system, application]
    type: resource-exhaustion
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: 'seconds=[1-9]' }
  - { stage: root-cause, signal: metrics, name: service:cpu_cores, node: "${target}", service: batch-*, above: 0.1 }
