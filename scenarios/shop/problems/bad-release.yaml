title: A release fails on every request
tags: [functional]
targets:
  cart: { node: node1, caller: storefront, change: 's/item\["sku"]/item["product"]/' }
  catalog: { node: node1, caller: storefront, change: 's/\["cents"]/["price"]/' }
  pricing: { node: node2, caller: catalog, change: 's/rows\[0]\[0]/rows[0][1]/' }
  payment: { node: node2, caller: checkout, change: 's/: amount\["cents"]/: amount["total"]/' }
faults:
  - kind: script
    node: ${node}
    script: release.sh
    env:
      SERVICE: ${target}
      CHANGE: ${change}
truth:
  - component: ${target}
    level: application
    type: code-defect
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${target}", text: KeyError|IndexError }
  - { stage: root-cause, signal: logs, service: "${target}", text: release 1.5.0 }
