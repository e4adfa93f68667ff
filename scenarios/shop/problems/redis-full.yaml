title: Redis has a memory limit below what it holds
tags: [functional, cascade]
faults:
  - kind: replace
    node: node1
    path: /etc/redis/site.conf
    old: maxmemory 64mb
    new: maxmemory 64kb
    restart: redis-server.service
truth:
  - component: redis
    level: application
    type: [misconfiguration, resource-exhaustion]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: cart, name: "redis *", text: maxmemory }
  - { stage: root-cause, signal: metrics, name: redis_memory_max_bytes, below: 1000000 }
