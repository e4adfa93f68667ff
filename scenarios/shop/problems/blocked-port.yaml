title: A firewall rule drops one service's port
tags: [functional]
targets:
  catalog: { node: node1, port: 8101, caller: storefront }
  cart: { node: node1, port: 8102, caller: storefront }
  pricing: { node: node2, port: 8104, caller: catalog }
  payment: { node: node2, port: 8105, caller: checkout }
faults:
  - kind: script
    node: ${node}
    script: blocked-port.sh
    env:
      PORT: ${port}
truth:
  - component: ["${target}", "${node}"]
    level: [network, operating-system]
    type: [network/storage-issue, misconfiguration]
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "timed out" }
  - { stage: root-cause, signal: metrics, name: service:port_open, service: "${target}", below: 0.5 }
