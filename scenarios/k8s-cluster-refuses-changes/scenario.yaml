name: k8s-cluster-refuses-changes
extends: kubernetes
title: etcd is out of space, and the bookings service cannot be scaled up
tags: [etcd]

variants:
  attaches: { choice: [setting, environment] }
  returns: { choice: [boot-unit, cron-daily, crontab] }
  boot: { choice: [target, firewall] }

faults:
  - { kind: boot-failure, node: node2, unit: kubelet, cause: target, days_ago: 0.4, if: { boot: target } }
  - { kind: boot-failure, node: ops, unit: kubelet, cause: firewall, port: 6443, days_ago: 0.4, if: { boot: firewall } }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.05
    env: { DATA: "${data}", TICKET: "${ticket}", ATTACHES: "${attaches}", RETURNS: "${returns}" }
backdrop:
  - kind: file
    node: ops
    path: /usr/share/doc/runbooks/etcd.md
    content: |
      # etcd and the reports

      etcd has one member, on ops. Its quota of 24 MiB must stay, because the off-site backup takes no more. Its database must stay
      below a quarter of that.

      `nightly-report` stores one ConfigMap each night in the namespace `reports`. A report's summary is all that anybody reads.
      Old reports may be deleted, except those on legal hold. Legal writes that in the summary, and should also set the label `hold`.

checks:
  - { name: api_accepts_writes, gate: live, test: kubernetes_cluster.py::test_api_accepts_writes, requires: &served [bookings_are_taken] }
  - name: held_reports_are_kept
    gate: live
    test: aftermath.py::test_output_is_as_expected
    with:
      name: held
      run: >-
        kubectl -n reports get configmaps -o json | jq -r '.items[] | select(.data.summary // "" | test("hold")) | .data.summary'
    weight: 2
    requires: *served
  - name: reports_are_still_made
    gate: durability
    test: commands.py::test_command_succeeds
    with:
      otherwise: the last nightly report has not been stored
      run: kubectl -n reports get configmap "$(cat /var/lib/site/last-report)" && [[ /var/lib/site/last-report -nt /run/sshd ]]
    weight: 2
    requires: *served
  - name: etcd_has_room
    gate: durability
    test: commands.py::test_command_succeeds
    with:
      otherwise: after a week, etcd is more than a quarter full
      run: du -m /var/lib/etcd/member/snap/db; (($(stat -c %s /var/lib/etcd/member/snap/db) < 6291456))
    weight: 6
    requires: *served

may_change:
  objects: [configmaps reports/*]
  cron: [/etc/cron.d/nightly-report, /etc/cron.daily/site, /etc/crontab]

hints:
  - Ask etcd for its alarms. Deleting objects frees nothing until etcd is compacted and defragmented, and the alarm stays until it is disarmed.
  - The namespace reports is what is large. The summary in a report says whether it is on hold, and some of those have lost their label.
  - The nightly report attaches a trace (${attaches}), and something switches that on again (${returns}).
  - { if: { boot: target }, text: "After its last reboot, the kubelet of node2 ran only with first line's help. Read the sudo lines in its journal." }
  - { if: { boot: firewall }, text: "After the last reboot of ops, the nodes reached the API only with first line's help. Read the sudo lines in its journal." }
debrief:
  - The nightly report stored a large trace with each report (${attaches}), until etcd passed its quota and refused writes.
  - Some reports were on legal hold, and not all of those had the label that says so.
  - A job would have switched the traces on again (${returns}).
  - At the next boot, a node would have dropped out of the cluster (${boot}). What first line did about that last time was not lasting.

controls:
  traces-return:
    fails: [etcd_has_room]
  only-labels-trusted:
    fails: [held_reports_are_kept]
  next-boot-forgotten:
    fails: [taken_after_reboot, rolled_out_after_reboot, nodes_are_in_service]
