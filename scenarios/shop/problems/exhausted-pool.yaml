title: A release never gives its database connections back
tags: [functional, slow]
targets:
  pricing: { node: node2 }
  catalog: { node: node1 }
faults:
  - kind: script
    node: ${node}
    script: release.sh
    env:
      SERVICE: ${target}
      CHANGE: 's/import sql/import POOL, sql/; s/^    rows = /    POOL.getconn().autocommit = True\n&/'
truth:
  - component: ${target}
    level: application
    type: [code-defect, resource-exhaustion]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: metrics, name: pg_sessions_open, text: "account=${target}", above: 6 }
  - { stage: root-cause, signal: logs, service: "${target}", text: pool exhausted }
