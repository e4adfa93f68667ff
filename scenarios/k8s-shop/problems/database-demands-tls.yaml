title: The database accepts only TLS, and has no certificate
tags: [functional]
faults:
  - kind: kubernetes-object
    node: node0
    object: configmaps shop/postgresql
    old: host shop
    new: hostssl shop
    commit: Encrypt connections to the database
    restart: statefulsets shop/postgresql
truth:
  - component: postgresql
    level: application
    type: [misconfiguration, authentication-issue]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  # A healthy server also refuses local clients with these words, but never for this database.
  - { stage: root-cause, signal: logs, service: postgresql, text: "no pg_hba.conf entry.*database .shop" }
