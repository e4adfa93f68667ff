title: A typo in a setting overcharges every shopper, and nothing fails
tags: [functional, silent]
faults:
  - kind: replace
    node: node2
    path: /etc/shop/pricing.ini
    old: tax_percent = 20
    new: tax_percent = 200
    restart: pricing.service
truth:
  - component: pricing
    level: application
    type: misconfiguration
evidence:
  - { stage: symptom, signal: alerts, name: UnusualOrderValue }
  - { stage: intermediate, signal: metrics, name: shop:order_cents, above: 1500 }
  - { stage: root-cause, signal: logs, service: pricing, text: 200% tax }
