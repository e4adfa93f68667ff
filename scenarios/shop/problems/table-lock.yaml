title: A stuck migration holds a lock on a table
tags: [functional, cascade]
targets:
  prices: { user: pricing }
  charges: { user: payment }
faults:
  - kind: script
    node: node2
    script: job.sh
    env:
      JOB: migrate
      DESCRIPTION: Schema migration
      PROGRAM: |
        cd /
        until pg_isready --quiet; do sleep 0.2; done
        { echo 'BEGIN; LOCK TABLE ${target};'; sleep infinity; } | runuser -u postgres -- psql -Xq shop
may_change:
  processes: ["migrate.service: *"]
truth:
  - component: postgresql
    level: application
    type: [dependency-problem, operation-error]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${user}", name: "postgresql *", text: statement timeout }
  - { stage: root-cause, signal: metrics, name: pg_sessions_oldest_transaction_seconds, text: account=postgres, above: 5 }
