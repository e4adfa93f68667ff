# What the incidents beneath the Kubernetes API share: a cluster of three nodes, and a small service that keeps data.
format_version: 1
extends: frontier
without: [tags]
tags: [kubernetes]
layer: L3

# The small volume and the small quota are for one incident each. They are here so that all share one snapshot.
nodes:
  - { name: ops, memory_mb: 1024 }
  - { name: node1, memory_mb: 512 }
  - { name: node2, memory_mb: 512, volumes: [{ path: /var/lib/kubelet, size_mb: 256 }] }
stack:
  roles: [kubernetes, bookings]
  vars:
    kubernetes_etcd_flags: { quota-backend-bytes: 25165824 }

workload: { client: bookings.py, nodes: [ops], rate: 4, live_rate: 10, preload: 40 }

checks:
  - name: bookings_are_taken
    gate: immediate
    test: clients.py::test_requests_succeed
    with: &steadily { in_a_row: 8 }
    weight: 3
  - { name: holds_under_load, gate: live, test: clients.py::test_requests_succeed_under_load, requires: &served [bookings_are_taken] }
  - { name: workloads_are_whole, gate: live, test: kubernetes_cluster.py::test_workloads_are_whole, requires: *served }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *served
  - { name: taken_after_reboot, gate: durability, test: clients.py::test_requests_succeed, with: *steadily, weight: 2, requires: *served }
  - { name: rolled_out_after_reboot, gate: durability, test: kubernetes_cluster.py::test_workloads_are_rolled_out, requires: *served }
  - { name: nodes_are_in_service, gate: durability, test: kubernetes_cluster.py::test_nodes_are_in_service, requires: *served }

symptoms:
  - test: clients.py::test_requests_keep_failing
    with: { within: 8 }

may_change:
  files: [/srv/manifests/*]

limits:
  settle_s: 40
  boot_s: 180
