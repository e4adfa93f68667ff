title: The payment service cannot read its own key
tags: [functional]
faults:
  - { kind: permissions, node: node2, path: /etc/shop/tls/payment.key, owner: root, restart: payment.service }
may_change:
  units: ["payment.service"]
  processes: ["payment.service: *"]
  ports: ["tcp/8[12]0?"]
truth:
  - component: payment
    level: [operating-system, application]
    type: [misconfiguration, authentication-issue]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: checkout, name: "payment *", text: refused }
  - { stage: root-cause, signal: logs, service: payment, text: PermissionError }
