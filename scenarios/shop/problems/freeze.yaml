title: A service's processes are stopped, and its unit looks active
tags: [symptomatic]
targets:
  cart: { node: node1, caller: storefront }
  catalog: { node: node1, caller: storefront }
  pricing: { node: node2, caller: catalog }
  payment: { node: node2, caller: checkout }
faults:
  - { kind: process-freeze, node: "${node}", unit: "${target}.service" }
truth:
  - component: ${target}
    level: [operating-system, application]
    type: process-failure
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "timed out" }
  - { stage: root-cause, signal: metrics, name: service:stopped_processes, service: "${target}", above: 0 }
