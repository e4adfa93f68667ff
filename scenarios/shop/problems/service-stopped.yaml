title: Someone has stopped and disabled a service
tags: [functional]
targets:
  cart: { node: node1, caller: storefront }
  catalog: { node: node1, caller: storefront }
  checkout: { node: node1, caller: storefront }
  pricing: { node: node2, caller: catalog }
  payment: { node: node2, caller: checkout }
faults:
  - { kind: service-down, node: "${node}", unit: "${target}.service", cause: disabled }
truth:
  - component: ${target}
    level: [application, operating-system]
    type: [operation-error, process-failure]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "refused" }
  - { stage: intermediate, signal: metrics, name: service:up, service: "${target}", below: 0.5 }
  - { stage: root-cause, signal: logs, service: "${target}", text: Stopped }
