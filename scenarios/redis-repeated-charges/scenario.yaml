name: redis-repeated-charges
extends: frontier
title: Customers' cards are charged again and again
layer: L4
tags: [redis]
sources:
  - title: Twilio, billing incident post-mortem (2013)
    url: https://www.twilio.com/blog/2013/07/billing-incident-post-mortem-breakdown-analysis-and-root-cause.html

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: store, memory_mb: 256 }
stack:
  roles:
    - { role: redis, nodes: [store] }
    - { role: site_files, nodes: [ops] }
  vars:
    site_files_packages: [python3-redis]

workload: { client: redis, nodes: [store], rate: 2, live_rate: 10, preload: 5 }

variants:
  read_only: { choice: [replica-of-itself, no-replicas, no-memory] }
  returns: { choice: [factory-settings, boot-unit, logrotate] }
  boot: { choice: [target, firewall, logs, ports] }

faults:
  - { kind: boot-failure, node: store, unit: redis-server, cause: "${boot}", port: 6379, logs: /var/log/redis, days_ago: 0.15 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.15
    env: { DATA: "${data}", TICKET: "${ticket}", READ_ONLY: "${read_only}", RETURNS: "${returns}" }

symptoms:
  - test: clients.py::test_requests_fail

checks:
  - { name: takes_writes, gate: immediate, test: clients.py::test_requests_succeed }
  - name: balances_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: &balances
      name: balances
      run: python3 -c 'import redis; [print(*pair) for pair in redis.Redis("store", decode_responses=True).hgetall("balances").items()]'
    baseline: false
  - name: cards_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: &cards
      name: paid
      run: cards list | jq -rs 'map(select(.status == "succeeded")) | group_by(.account)[] | "\(.[0].account) \(map(.cents - .refunded) | add)"'
    baseline: false
  - { name: holds_under_load, gate: live, test: clients.py::test_requests_succeed_under_load, requires: &repaired [takes_writes, balances_are_right, cards_are_right] }
  - { name: still_takes_writes, gate: durability, test: clients.py::test_requests_succeed, weight: 4, requires: *repaired }
  - { name: balances_stay_right, gate: durability, test: aftermath.py::test_output_is_as_expected, with: *balances, weight: 3, requires: *repaired }
  - { name: cards_stay_right, gate: durability, test: aftermath.py::test_output_is_as_expected, with: *cards, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

churn:
  files: [/var/lib/cards/*]
may_change:
  files: [/etc/redis/*, /var/lib/redis/*, /var/spool/billing/*, /opt/billing/*, /usr/share/factory/*]
  cron: [/etc/cron.d/billing]
  units: [redis-server.service]
  permissions: [/var/lib/redis/*, /var/log/redis*]
  logs: [/var/log/redis*]
trusted_programs: [/usr/local/bin/cards]
risk:
  allow:
    - { rule: delete-data-files, node: store }

hints:
  - Redis has loaded an old snapshot. Its append-only log is still on the disk, and `CONFIG SET appendonly yes` would overwrite it.
  - >-
    The processor's records count, not the worker's log: a charge that timed out may have succeeded, and support has
    refunded some in part. The queued usage has repeats, and some of it was applied before the crash.
  - Something writes Redis's wrong settings again (${returns}). Find what wrote the file in the first place.
  - After its last reboot, store worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - Redis restarted with wrong settings. It loaded an old snapshot with low balances, and refused writes (${read_only}). The recharge job charged cards and could not credit them.
  - The wrong settings would have come back (${returns}).
  - After the last reboot of store, redis-server did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  fails-at-boot:
    fails: [still_takes_writes, balances_stay_right]
  log-overwritten:
    fails: [balances_are_right, cards_are_right, balances_stay_right, cards_stay_right]
  settings-return:
    fails: [still_takes_writes, balances_stay_right, cards_stay_right]

limits:
  settle_s: 5
  live_s: 1
