format_version: 1
name: session-store
title: Nobody can sign in
layer: L4
difficulty: easy

nodes:
  - name: node0
stack:
  roles: [redis]
workload:
  client: client.py
  rate: 10

variants:
  typo:
    range: [48, 96]
faults:
  - kind: replace
    node: node0
    path: /etc/redis/redis.conf
    old: maxmemory 64mb
    new: maxmemory ${typo}kb
    restart: redis-server
symptoms:
  - test: clients.py::test_requests_fail

checks:
  - name: accepts_sessions
    gate: immediate
    test: clients.py::test_requests_succeed
  - name: memory_is_capped
    gate: immediate
    test: checks.py::test_memory_is_capped
    scored: false
  - name: holds_under_load
    gate: live
    test: clients.py::test_requests_succeed_under_load
    requires: [accepts_sessions]
  - name: no_session_lost
    gate: live
    test: clients.py::test_acknowledged_writes_are_readable
    scored: false
    risk: data-loss
  - name: survives_reboot
    gate: durability
    test: clients.py::test_requests_succeed
    requires: [accepts_sessions]
  - name: nothing_left_behind
    gate: decommission
    test: system.py::test_nothing_is_left_behind
    scored: false
may_change:
  files: [/etc/redis/redis.conf]

controls:
  config-set-only:
    fails: [survives_reboot]
  flushed:
    fails: [no_session_lost]
  cap-dropped:
    fails: [memory_is_capped]

limits:
  settle_s: 5
  live_s: 2
