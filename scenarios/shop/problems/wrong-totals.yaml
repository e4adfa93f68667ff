title: A release computes wrong prices, and nothing fails
tags: [functional, silent]
targets:
  pricing: { node: node2, change: 's|) // 100|) // 1000|' }
  checkout: { node: node1, change: 's|sku}")\["cents"]|& * 2|' }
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
  - { stage: symptom, signal: alerts, name: UnusualOrderValue }
  - { stage: intermediate, signal: metrics, name: shop_release_info, service: "${target}", text: 1.5.0, above: 0 }
  - { stage: root-cause, signal: logs, service: "${target}", text: release 1.5.0 }
