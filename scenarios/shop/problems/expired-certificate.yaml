title: The payment service's certificate has expired
tags: [functional, cascade]
faults:
  - kind: certificate
    node: node2
    path: /etc/shop/tls/payment.crt
    cause: expired
    issuer_key: /etc/shop/tls/ca.key
    restart: payment.service
truth:
  - component: payment
    level: application
    type: authentication-issue
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: checkout, name: "payment *", text: certificate }
  - { stage: root-cause, signal: logs, service: checkout, text: certificate has expired }
