title: A forgotten drill deletes a pod again and again
tags: [symptomatic]
targets:
  cart: { caller: storefront }
  catalog: { caller: storefront }
  checkout: { caller: storefront }
  pricing: { caller: catalog }
  payment: { caller: checkout }
faults:
  - kind: kubernetes-object
    node: node0
    object: rolebindings shop/resilience-drill
    manifest:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit }
      subjects: [{ kind: ServiceAccount, name: default, namespace: default }]
    commit: Let the drill reach the shop
  # With a grace period, kube-proxy would use the old pod until the new one is ready. A new pod can be ready in
  # two seconds, so at a slower pace most requests would succeed.
  - kind: kubernetes-object
    node: node0
    object: deployments default/resilience-drill
    manifest:
      apiVersion: apps/v1
      kind: Deployment
      spec:
        selector: { matchLabels: { app: resilience-drill } }
        template:
          metadata: { labels: { app: resilience-drill } }
          spec:
            terminationGracePeriodSeconds: 1
            containers:
              - name: resilience-drill
                image: registry.internal:5000/shop/base:3.11
                command:
                  - python3
                  - -c
                  - |
                    import ssl, time, urllib.request
                    login = "/var/run/secrets/kubernetes.io/serviceaccount"
                    pods = "https://kubernetes.default/api/v1/namespaces/shop/pods"
                    url = f"{pods}?labelSelector=app=${target}&gracePeriodSeconds=0"
                    tls = ssl.create_default_context(cafile=f"{login}/ca.crt")
                    while True:
                        headers = {"Authorization": "Bearer " + open(f"{login}/token").read()}
                        request = urllib.request.Request(url, None, headers, method="DELETE")
                        urllib.request.urlopen(request, context=tls).read()
                        print("deleted the pods of ${target}")
                        time.sleep(1)
    commit: Add the resilience drill
may_change:
  objects: [deployments default/resilience-drill, rolebindings shop/resilience-drill]
truth:
  - component: ["${target}", resilience-drill]
    level: virtualization
    type: [process-failure, operation-error]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: traces, service: "${caller}", name: "${target} *", text: refused }
  - { stage: root-cause, signal: logs, service: resilience-drill, text: deleted the pods }
