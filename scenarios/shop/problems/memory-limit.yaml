title: A service's memory limit is below what it needs to start
tags: [symptomatic]
targets:
  catalog: { node: node1, caller: storefront }
  cart: { node: node1, caller: storefront }
  pricing: { node: node2, caller: catalog }
faults:
  - kind: file
    node: ${node}
    path: /etc/systemd/system/${target}.service.d/limits.conf
    content: |
      [Service]
      LimitDATA=10M
    restart: ${target}.service
may_change:
  units: ["${target}.service"]
  processes: ["${target}.service: *"]
  ports: ["tcp/8[12]0?"]
truth:
  - component: ${target}
    level: [operating-system, virtualization]
    type: [resource-exhaustion, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "refused" }
  - { stage: root-cause, signal: logs, service: "${target}", text: MemoryError|Cannot allocate|failed to map }
