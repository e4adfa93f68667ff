title: A release leaks memory, until requests fail
tags: [symptomatic, slow]
targets:
  pricing: { node: node2, caller: catalog, size: 2 }
  catalog: { node: node1, caller: storefront, size: 4 }
faults:
  - kind: script
    node: ${node}
    script: release.sh
    env:
      SERVICE: ${target}
      CHANGE: 's/^@route/SEEN: list[bytes] = []\n\n\n&/; s/^    rows = /    SEEN.append(sku.encode().ljust(${size} << 20))\n&/'
truth:
  - component: ${target}
    level: application
    type: [code-defect, resource-exhaustion]
evidence:
  - { stage: symptom, signal: logs, service: nginx, text: status=50 }
  - { stage: intermediate, signal: metrics, name: service:memory_bytes, service: "${target}", above: 100000000 }
  - { stage: root-cause, signal: logs, service: "${target}", text: MemoryError|start new thread }
ramp_s: 20
