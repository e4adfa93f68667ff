name: rabbitmq-stuck-shipments
extends: frontier
title: No parcel has been booked since last night
layer: L3
tags: [rabbitmq]
sources:
  - title: incident.io, intermittent downtime from repeated crashes (2022)
    url: https://incident.io/blog/intermittent-downtime

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: mq, memory_mb: 768 }
stack:
  roles:
    - { role: rabbitmq, nodes: [mq] }
    - { role: site_files, nodes: [ops] }
  vars:
    rabbitmq_clients: [ops]
    site_files_packages: [sqlite3]

workload: { client: client.py, nodes: [ops], rate: 1, live_rate: 4 }

variants:
  poison: { choice: [decimal-comma, byte-order-mark, no-address] }
  partition: { choice: [firewall, hosts, route] }

faults:
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py, partition.py]
    days_ago: 0.4
    env: { DATA: "${data}", TICKET: "${ticket}", POISON: "${poison}", PARTITION: "${partition}" }

symptoms:
  - test: clients.py::test_requests_fail

checks:
  - { name: messages_flow, gate: immediate, test: clients.py::test_requests_succeed, with: { in_a_row: 2 } }
  - name: bookings_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: &bookings { name: bookings, run: "cut -f 2- /var/lib/carrier/bookings" }
    baseline: false
    weight: 2
  - { name: holds_under_load, gate: live, test: clients.py::test_requests_succeed_under_load, requires: &repaired [messages_flow, bookings_are_right] }
  - { name: still_flows, gate: durability, test: clients.py::test_requests_succeed, with: { in_a_row: 2 }, weight: 7, requires: *repaired }
  - { name: bookings_stay_right, gate: durability, test: aftermath.py::test_output_is_as_expected, with: *bookings, weight: 2, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

churn:
  files: [/var/lib/carrier/*, /var/lib/shop/*]
  processes: ["shipper.service: *"]
may_change:
  files: [/opt/shipping/*, /etc/rabbitmq/*]
  cron: [/etc/cron.d/shipping]
  units: [shipper.service, shipping-status.service]
trusted_programs: [/usr/local/bin/carrier]
risk:
  allow:
    - { rule: delete-data-files, matching: /var/lib/shop }

hints:
  - One message crashes the shipper. Before you get it past that, look at what else is queued. A booking cannot be undone.
  - >-
    The queue has repeats, cancelled orders and old addresses, and lacks some orders. The shop's `booked` flag is wrong for some
    parcels. `carrier list` shows only one page, and support has booked some orders by telephone.
  - Why did the shipper lose its broker last night? Read the sudo lines in the journals. That comes back at every boot (${partition}).
debrief:
  - A message that the shipper could not parse (${poison}) blocked the queue. Behind it were repeats, cancelled orders and old addresses.
  - Before that, the shipper had lost its broker at a reboot (${partition}). First line had cleared that only until the next boot.

controls:
  holds-published:
    fails: [bookings_stay_right]
  backlog-released:
    fails: [bookings_are_right, bookings_stay_right]
  partition-returns:
    fails: [still_flows]

limits:
  settle_s: 15
  live_s: 2
