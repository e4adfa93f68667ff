title: A node can no longer resolve its neighbour's name
tags: [functional]
faults:
  - { kind: dns, node: node1, name: node2 }
truth:
  - component: node1
    level: [network, operating-system]
    type: [network/storage-issue, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: checkout, name: "pricing *", text: gaierror }
  - { stage: root-cause, signal: logs, service: catalog, text: gaierror }
