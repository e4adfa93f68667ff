title: A container is throttled too hard to start in time
tags: [symptomatic]
targets:
  catalog: {}
  checkout: {}
faults:
  # Starting takes most of a minute at this limit. Without the probe, the service would then keep up with its requests.
  - kind: kubernetes-object
    node: node0
    object: deployments shop/${target}
    patch:
      spec:
        template:
          spec:
            containers:
              - name: ${target}
                resources: { limits: { cpu: 10m } }
                startupProbe: { httpGet: { path: /metrics, port: 9100 }, periodSeconds: 2, failureThreshold: 5 }
    commit: Give ${target} a CPU limit and a startup probe
truth:
  - component: ${target}
    level: virtualization
    type: [resource-exhaustion, misconfiguration]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: alerts, name: ReplicasMissing, service: "${target}" }
  - { stage: root-cause, signal: metrics, name: kube_pod_container_resource_limits, service: "${target}", text: resource=cpu, below: 0.05 }
