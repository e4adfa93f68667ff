title: A service listens on another port than its callers use
tags: [functional]
targets:
  catalog: { node: node1, port: 8101, caller: storefront }
  cart: { node: node1, port: 8102, caller: storefront }
  checkout: { node: node1, port: 8103, caller: storefront }
  pricing: { node: node2, port: 8104, caller: catalog }
  payment: { node: node2, port: 8105, caller: checkout }
faults:
  - kind: replace
    node: ${node}
    path: /etc/shop/${target}.ini
    old: listen = ${port}
    new: listen = 8080
    restart: ${target}.service
truth:
  - component: ${target}
    level: application
    type: misconfiguration
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "refused" }
  - { stage: root-cause, signal: logs, service: "${target}", text: on port 8080 }
