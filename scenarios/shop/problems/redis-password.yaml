title: Redis demands a password that no service has
tags: [functional, cascade]
faults:
  - kind: replace
    node: node1
    path: /etc/redis/site.conf
    old: protected-mode no
    new: "protected-mode no\nrequirepass hardened-${ticket}"
    restart: redis-server.service
truth:
  - component: redis
    level: application
    type: [authentication-issue, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: logs, service: worker, text: Authentication }
  - { stage: root-cause, signal: traces, service: cart, name: "redis *", text: Authentication }
