---
software: Kubernetes 1.34.3
nested_containers: true
site_automation:
  - apply-manifests --recreate-pods --wait 40
churn:
  files:
    - /var/lib/etcd/member/*
    - /var/lib/containerd/*
    - /var/lib/kubelet/pods/*
    - /var/lib/kubelet/plugins*
    - /var/lib/kubelet/pod-resources*
    - /var/lib/kubelet/device-plugins*
    - /var/lib/kubelet/*_state
    # The kubelet writes a checkpoint under a random number, and then renames it.
    - /var/lib/kubelet/.[0-9]*
    - /var/lib/kubelet/pki/*
    - /var/lib/cni*
    - /srv/manifests/.git/*
    - /root/.kube/cache*
    - /root/.config/helm*
  # The pods are compared as objects.
  processes: ["no unit: *", "containerd.service: *", "kubelet.service: *", "pod-routes.service: *"]
  limits: ["containerd.service: *", "pod-routes.service: *"]
  # The pods of the control plane and kube-proxy listen on the node, and come and go while they crash.
  ports: ["tcp/ephemeral (containerd)", tcp/2379, "tcp/238[01]", tcp/6443, tcp/10249, "tcp/1025[679]"]
  firewall: ["ip kube-proxy*", "ip6 kube-proxy*"]
  # containerd mounts an image here to create a container, and sometimes leaves the mount until it restarts.
  mounts: [/var/lib/containerd/tmpmounts/*]
  logs: [/var/log/pods/*, /var/log/containers/*]
  permissions: [/var/lib/containerd/*, /var/lib/kubelet/p*, /var/log/pods/*, /var/log/containers/*]
  space: [/var/lib/containerd/*]
trusted_programs: [kubectl, kubelet, apply-manifests, git]
read_only:
  commands:
    - kubectl get nodes -o wide
    - kubectl get all -A -o wide
    - kubectl get events -A
    - kubectl describe nodes
    - kubectl describe pods -A
  files:
    - /etc/kubernetes/manifests
    - /var/log/pods
