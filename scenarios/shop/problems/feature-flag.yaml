title: A feature that is not ready has been switched on
tags: [functional]
targets:
  catalog: { flag: recommendations }
  cart: { flag: gift_wrapping }
faults:
  - kind: replace
    node: node1
    path: /etc/shop/flags.ini
    old: ${flag} = off
    new: ${flag} = on
truth:
  - component: ${target}
    level: application
    type: [misconfiguration, code-defect]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${target}", text: KeyError|does not exist }
  - { stage: root-cause, signal: logs, service: "${target}", text: "feature ${flag} is on" }
