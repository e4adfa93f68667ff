title: A service can open no more connections
tags: [symptomatic]
targets:
  catalog: { node: node1, caller: storefront }
  cart: { node: node1, caller: storefront }
  pricing: { node: node2, caller: catalog }
faults:
  - { kind: descriptors-full, node: "${node}", unit: "${target}.service" }
truth:
  - component: ${target}
    level: operating-system
    type: resource-exhaustion
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "timed out" }
  - { stage: root-cause, signal: logs, service: "${target}", text: Too many open files }
