---
kubernetes_version: 1.34.3
kubernetes_packages:
  - kubernetes-server ==1.34.3[sha256=631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907]
  - kubernetes-node ==1.34.3[sha256=d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16]
  - kubernetes-client ==1.34.3[sha256=1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e]
  - kubernetes-helm ==4.2.0[sha256=3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b]
  - coredns ==1.8.4[sha256=c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e]
kubernetes_programs: /opt/kubernetes/bin
kubernetes_registry: registry.internal:5000
# Each image, with the program that it runs and the other files that it needs.
kubernetes_images:
  pause:3.10.1: [--entrypoint, sleep infinity]
  busybox:1.35: []
  etcd:3.4.23: [/usr/bin/etcd, /usr/bin/etcdctl]
  coredns:1.8.4: [--entrypoint, coredns, /opt/kubernetes/bin/coredns=/usr/local/bin/coredns]
  kube-apiserver:v1.34.3: [/opt/kubernetes/bin/kube-apiserver=/usr/local/bin/kube-apiserver]
  kube-controller-manager:v1.34.3: [/opt/kubernetes/bin/kube-controller-manager=/usr/local/bin/kube-controller-manager]
  kube-scheduler:v1.34.3: [/opt/kubernetes/bin/kube-scheduler=/usr/local/bin/kube-scheduler]
  kube-proxy:v1.34.3: [/opt/kubernetes/bin/kube-proxy=/usr/local/bin/kube-proxy, /usr/sbin/nft]

kubernetes_nodes: "{{ stack_role.nodes | reject('eq', 'image') }}"
kubernetes_first: "{{ kubernetes_nodes | first }}"
kubernetes_servers: "{{ ([kubernetes_first] + kubernetes_control_plane) | unique }}"
kubernetes_address: "{{ (node_networks.cluster | default(node_networks.management)).address }}"
kubernetes_device: "{{ (node_networks.cluster | default(node_networks.management)).device }}"
kubernetes_token: >-
  {{ lookup('lab_secret', 'kubernetes_token') | hash('sha256') | regex_replace('(.{6})(.{16}).*', '\1.\2') }}
kubernetes_units: [containerd, pod-routes, stop-pods, kubelet]
