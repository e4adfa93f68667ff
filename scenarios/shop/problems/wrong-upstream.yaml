title: A service calls another on the wrong node
tags: [functional]
targets:
  catalog: { peer: pricing, port: 8104 }
  checkout: { peer: payment, port: 8105 }
faults:
  - kind: replace
    node: node1
    path: /etc/shop/${target}.ini
    old: node2:${port}
    new: node1:${port}
    restart: ${target}.service
truth:
  - component: ${target}
    level: application
    type: misconfiguration
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${target}", name: "${peer} *", text: refused }
  - { stage: root-cause, signal: logs, service: "${target}", text: "node1:${port}" }
