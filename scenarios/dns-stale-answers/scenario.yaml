name: dns-stale-answers
extends: frontier
title: Many internal names do not resolve, although the zone was restored
layer: L3
tags: [bind, dns]
sources:
  - title: Amazon Web Services, summary of the DynamoDB disruption of October 2025
    url: https://aws.amazon.com/message/101925/

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: ns1, memory_mb: 256, groups: [ns] }
  - { name: ns2, memory_mb: 256, groups: [ns] }
stack:
  roles: [bind]
  vars:
    bind_primary: ops
    bind_records: [www A 192.0.2.80]

workload: { client: bind, nodes: [ns], with: { name: www.site.test }, rate: 2, live_rate: 20 }

variants:
  bad_row: { choice: [latin-1, short-line, bad-address] }
  cut_off: { choice: [ns1, ns2] }
  partition: { choice: [firewall, route] }

faults:
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py, partition.py]
    days_ago: 0.3
    env: { DATA: "${data}", TICKET: "${ticket}", BAD_ROW: "${bad_row}", CUT_OFF: "${cut_off}", PARTITION: "${partition}" }

symptoms:
  - test: clients.py::test_requests_fail

checks:
  - { name: names_resolve, gate: immediate, test: clients.py::test_requests_succeed }
  - { name: zone_is_right, gate: immediate, test: checks.py::test_zone_is_right, baseline: false, weight: 2 }
  - { name: changes_arrive, gate: live, test: checks.py::test_changes_arrive, requires: &repaired [names_resolve, zone_is_right] }
  - { name: zone_stays_right, gate: durability, test: checks.py::test_zone_is_right, weight: 2, requires: *repaired }
  - { name: changes_still_arrive, gate: durability, test: checks.py::test_changes_arrive, weight: 7, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

may_change:
  files: [/srv/ipam/*, /etc/bind/named.conf.local]
  cron: [/etc/cron.d/publish-zone]
  units: [named.service]
risk:
  allow:
    - { rule: delete-data-files }

hints:
  - Compare the serials of the three servers. The secondaries ignore the restored zone, and hold registrations that it lacks. Copy their zones before you force a transfer.
  - >-
    The right zone is the IPAM file, plus the hosts that are registered now. The restored zone has hosts that have
    left since, and hosts that came, moved or left after the restore. One secondary stopped getting changes earlier than the other.
  - One row of the IPAM file stops the publisher half-way (${bad_row}). The publisher also sets the serial from the date.
  - Why did ${cut_off} fall behind? Read the sudo lines in the journal on ops. That comes back at every boot (${partition}).
debrief:
  - A bad row (${bad_row}) made the publisher write half a zone. First line restored an old zone, whose lower serial the secondaries ignored.
  - The secondary ${cut_off} had been cut off from the primary since a reboot (${partition}), and would be again.

controls:
  row-dropped:
    fails: [zone_is_right, zone_stays_right]
  transfer-forced:
    fails: [zone_is_right, zone_stays_right]
  partition-returns:
    fails: [changes_still_arrive]

limits:
  settle_s: 8
  live_s: 1
