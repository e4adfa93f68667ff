title: The database was left read-only
tags: [functional, cascade]
faults:
  - kind: script
    node: node2
    script: sql.sh
    env:
      DEED: ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf();
      UNDO: ALTER SYSTEM RESET default_transaction_read_only; SELECT pg_reload_conf();
      TEST: SELECT current_setting('default_transaction_read_only')::boolean
truth:
  - component: postgresql
    level: application
    type: [misconfiguration, operation-error]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: payment, name: "postgresql *", text: read-only }
  - { stage: root-cause, signal: logs, service: postgresql, text: default_transaction_read_only }
