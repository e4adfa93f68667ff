title: An index is gone, and a page's query scans a whole table
tags: [functional, cascade]
faults:
  - kind: script
    node: node2
    script: sql.sh
    env:
      DEED: DROP INDEX reviews_by_product
      UNDO: \i /opt/shop/schema.sql
      TEST: SELECT to_regclass('reviews_by_product') IS NULL
truth:
  - component: postgresql
    level: application
    type: [operation-error, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: catalog, name: "postgresql *", text: statement timeout }
  - { stage: root-cause, signal: metrics, name: pg_table_rows_scanned_total, text: table=reviews, above: 2000000 }
