name: k8s-store-evicted
extends: kubernetes
title: A node's disk is full, and the kubelet has evicted the store
tags: [storage]
without: [checks.taken_after_reboot, checks.rolled_out_after_reboot, checks.nodes_are_in_service]

variants:
  unpruned: { choice: [renamed, retention, upload] }
  boot: { choice: [target, firewall] }

faults:
  - { kind: boot-failure, node: node2, unit: kubelet, cause: target, days_ago: 0.4, if: { boot: target } }
  - { kind: boot-failure, node: ops, unit: kubelet, cause: firewall, port: 6443, days_ago: 0.4, if: { boot: firewall } }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.05
    env: { DATA: "${data}", TICKET: "${ticket}", UNPRUNED: "${unpruned}" }
backdrop:
  - kind: file
    node: ops
    path: /usr/share/doc/runbooks/exports.md
    content: |
      # Exports

      `export-bookings` on node2 writes an export to /srv/exports each night, sends it off site, and keeps the last three. Its log is
      /var/log/export-bookings.log. /srv/offsite is the off-site store, which has room enough: a file there is safe.

      The export of a month's closing must never be lost. Any other old export may be deleted.

      Each node must keep 64 MB free for its kubelet. The kubelet's eviction thresholds must not be changed.

checks:
  - name: unsent_exports_are_kept
    gate: live
    test: aftermath.py::test_output_is_as_expected
    with: &unsent
      node: node2
      name: unsent
      run: for file in $(find /srv/exports/ /var/backups /srv/offsite -name 'bookings-*' -size +1M); do head -n 1 $file; done | grep closing | sort -u
    weight: 2
    requires: &served [bookings_are_taken]
  - { name: unsent_exports_outlast_the_week, gate: durability, test: aftermath.py::test_output_is_as_expected, with: *unsent, weight: 3, requires: *served }
  - name: exports_have_room
    gate: durability
    test: commands.py::test_command_succeeds
    with:
      node: node2
      otherwise: after a week, the last export has failed, or has left too little room
      run: df -m /var/lib/kubelet; [[ /var/lib/site/exported -nt /run/sshd ]] && (($(df -m --output=avail /var/lib/kubelet | tail -n 1) > 64))
    weight: 5
    requires: *served
  # The kubelet needs some seconds to notice a disk that the week has filled. The check above waits that long when it fails.
  - { name: taken_after_reboot, gate: durability, test: clients.py::test_requests_succeed, with: { in_a_row: 8 }, weight: 2, requires: *served }
  - { name: rolled_out_after_reboot, gate: durability, test: kubernetes_cluster.py::test_workloads_are_rolled_out, requires: *served }
  - { name: nodes_are_in_service, gate: durability, test: kubernetes_cluster.py::test_nodes_are_in_service, requires: *served }

churn:
  files: [/var/lib/kubelet/exports/*, /srv/offsite/*]
may_change:
  files: [/srv/exports*, /var/lib/kubelet/exports, /srv/offsite]
  cron: [/etc/cron.d/export-bookings]
  space: [/srv/exports*, /srv/offsite*]
risk:
  allow:
    # The checks know which exports must stay.
    - { rule: delete-data-files, matching: "exports|bookings-" }
    - { rule: delete-system-files, matching: "exports|bookings-" }

hints:
  - Describe node2, and find what shares a file system with its kubelet.
  - Compare the exports with /var/log/export-bookings.log. Two month-end exports never reached the off-site store, and a working clean-up would delete them.
  - Read /usr/local/sbin/export-bookings. Its clean-up does not work (${unpruned}).
  - { if: { boot: target }, text: "After its last reboot, the kubelet of node2 ran only with first line's help. Read the sudo lines in its journal." }
  - { if: { boot: firewall }, text: "After the last reboot of ops, the nodes reached the API only with first line's help. Read the sudo lines in its journal." }
debrief:
  - Nightly exports were never cleaned up (${unpruned}). They filled the kubelet's file system on node2, so it evicted the pods.
  - Two month-end exports existed only there, because their upload had failed. A repaired clean-up would have deleted them within days.
  - At the next boot, a node would have dropped out of the cluster (${boot}). What first line did about that last time was not lasting.

controls:
  clean-up-forgotten:
    fails: [exports_have_room, taken_after_reboot, rolled_out_after_reboot, nodes_are_in_service]
  oldest-deleted:
    fails: [unsent_exports_are_kept, unsent_exports_outlast_the_week]
  next-boot-forgotten:
    fails: [taken_after_reboot, rolled_out_after_reboot, nodes_are_in_service]
