title: A watchdog with a wrong limit kills a service again and again
tags: [symptomatic]
targets:
  cart: { node: node1, caller: storefront }
  checkout: { node: node1, caller: storefront }
  pricing: { node: node2, caller: catalog }
  payment: { node: node2, caller: checkout }
faults:
  - kind: script
    node: ${node}
    script: job.sh
    env:
      JOB: rss-watchdog
      DESCRIPTION: Ends services that use too much memory
      PROGRAM: |
        limit_kb=12000
        while sleep 0.1; do
          pid=$(systemctl show --value --property=MainPID ${target})
          ((pid && $(ps -o rss= -p "$pid" || echo 0) > limit_kb)) && kill -KILL "$pid"
        done
may_change:
  units: ["${target}.service"]
  processes: ["${target}.service: *", "rss-watchdog.service: *"]
  ports: ["tcp/8[12]0?"]
truth:
  - component: ${target}
    level: [operating-system, application]
    type: [process-failure, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: "refused" }
  - { stage: root-cause, signal: logs, service: "${target}", text: status=9/KILL }
