title: A short timeout and many retries flood an innocent service
tags: [functional, cascade, retry-storm]
faults:
  - kind: replace
    node: node1
    path: /etc/shop/checkout.ini
    old: "8105\ntimeout_ms = 1500\nattempts = 1"
    new: "8105\ntimeout_ms = 15\nattempts = 6"
    restart: checkout.service
truth:
  - component: checkout
    level: application
    type: misconfiguration
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: metrics, name: service:request_rate, service: payment, above: 4 }
  - { stage: root-cause, signal: logs, service: checkout, text: trying payment again }
