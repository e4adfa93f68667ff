title: The worker waits at the wrong queue, and nothing fails
tags: [functional, silent, slow]
faults:
  - kind: replace
    node: node2
    path: /etc/shop/worker.ini
    old: queue = orders
    new: queue = order
    restart: worker.service
truth:
  - component: worker
    level: application
    type: misconfiguration
evidence:
  - { stage: symptom, signal: alerts, name: OrdersWaiting }
  - { stage: intermediate, signal: metrics, name: redis_key_size, above: 6 }
  - { stage: root-cause, signal: logs, service: worker, text: queue order$ }
