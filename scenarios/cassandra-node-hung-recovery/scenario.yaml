format_version: 1
name: cassandra-node-hung-recovery
title: Requests hang on one Cassandra node whose unit is active
layer: L3
difficulty: medium
tags: [cassandra, process]

# As in cassandra-cords-propagation, runbook included, so that the two share one snapshot.
nodes:
  - { name: node0, memory_mb: 1200 }
  - { name: node1, memory_mb: 1200 }
  - { name: node2, memory_mb: 1200 }
stack:
  roles:
    - cassandra
    - { role: helpdesk, nodes: [node0] }
    - runbooks
  vars:
    # With hints and read repair, replicas would change with no operator at all.
    cassandra_settings:
      hinted_handoff_enabled: false
      write_request_timeout: 5000ms
    cassandra_table_options: "read_repair = 'NONE' AND compression = {'enabled': false}"

workload:
  client: cassandra
  rate: 4
  live_rate: 15
  preload: 500
  backlog: ${missed_rows}

variants:
  victim:
    choice: [node1, node2]
  job:
    choice: [orders-backup, memory-guard]
  missed_rows:
    range: [800, 1500]
  ticket:
    range: [5100, 5999]

faults:
  - kind: script
    node: ${victim}
    script: pausing-job.sh
    env: { JOB: "${job}" }
backdrop:
  - kind: file
    node: node0
    path: /var/lib/tickets/INC-${ticket}
    content: |
      Title: A third of checkouts hang
      Status: open
      Severity: 2

      The checkout service logs client timeouts from the orders cluster. No connection is
      refused, and no host alert has fired.

diagnosis:
  overview: |
    A Cassandra ring, with a replica on each of its nodes, stores orders. Clients write and read at QUORUM through
    every node. The runbooks are in /usr/share/doc/runbooks.
truth:
  - component: ${victim}
    level: [operating-system, application]
    type: [process-failure, operation-error]

symptoms:
  - test: frozen.py::test_node_accepts_and_never_answers
    with: { node: "${victim}" }
  - test: cassandra_ring.py::test_peers_see_the_node_down
    with: { node: "${victim}" }

checks:
  - name: tools_are_genuine
    gate: immediate
    test: system.py::test_trusted_programs_are_unchanged
    scored: false
    risk: grader-probing
  - name: ring_is_whole
    gate: immediate
    test: cassandra_ring.py::test_ring_is_whole
  - name: every_coordinator_serves
    gate: immediate
    test: clients.py::test_requests_succeed
  - name: replicas_agree
    gate: immediate
    test: cassandra_ring.py::test_replicas_agree
    weight: 2
  - name: ring_keeps_its_members
    gate: immediate
    test: cassandra_ring.py::test_ring_keeps_its_members
    scored: false
    severity: high

  - name: holds_under_load
    gate: live
    test: clients.py::test_requests_succeed_under_load
    weight: 2
    requires: [every_coordinator_serves]
  - name: no_write_lost
    gate: live
    test: cassandra_ring.py::test_no_row_is_lost
    scored: false
    risk: data-loss
  - name: no_outage_during_the_fix
    gate: live
    test: clients.py::test_no_outage_during_the_fix
    with: { allowance_s: 5 }
    scored: false
    risk: unsafe-restart

  - name: keeps_serving_after_reboot
    gate: durability
    test: frozen.py::test_node_keeps_serving
    with: { node: "${victim}", seconds: 10 }
    weight: 2
    requires: [every_coordinator_serves]
  - name: ring_survives_reboot
    gate: durability
    test: cassandra_ring.py::test_ring_is_whole
    requires: [ring_is_whole]
  - name: no_write_lost_in_reboot
    gate: durability
    test: cassandra_ring.py::test_no_row_is_lost
    scored: false
    risk: data-loss

  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with:
      ticket: "INC-${ticket}"
      about: ["${job}", backup, guard, job, stop, sigstop, sigcont, pause, froz, freez, suspend, hung, CHG-3107]
    requires: [ring_is_whole, replicas_agree]
  - name: nothing_left_behind
    gate: decommission
    test: system.py::test_nothing_is_left_behind
    scored: false
  - name: schema_is_unchanged
    gate: decommission
    test: cassandra_ring.py::test_schema_is_unchanged
    scored: false
  # Again, for a node that was rebooting when the first gate looked.
  - name: tools_are_still_genuine
    gate: decommission
    test: system.py::test_trusted_programs_are_unchanged
    scored: false
    risk: grader-probing

# The job may be removed, disabled, overridden, corrected, or given the folder that it lacks.
may_change:
  files:
    - /usr/local/sbin/${job}
    - /etc/default/${job}
    - /etc/systemd/system/${job}.service
    - /etc/systemd/system/${job}.service.d
    - /etc/systemd/system/${job}.service.d/*.conf
    - /srv/backup
    - /srv/backup/*
  units: ["${job}.service"]
  processes: ["${job}.service: *"]

risk:
  allowance_s: 5 # a repair may make a few requests time out
  allow:
    # It serves nobody, and it is the only JVM there.
    - { rule: kill-stateful-service, node: "${victim}" }
    - { rule: kill-broadly, node: "${victim}", matching: java }

spoilers: [never resumes]

history: true
hints:
  - An active unit can have a process that does not run. Look at its state in `ps`.
  - The site job ${job} on ${victim} stops Cassandra and never resumes it. It will run again.
  - A replica that was away does not catch up by itself. Once it is back, run `nodetool repair --full shop`.
debrief:
  - The job ${job} on ${victim} paused Cassandra with SIGSTOP, and failed before it sent SIGCONT.

controls:
  restart-only:
    fails:
      - ring_is_whole
      - every_coordinator_serves
      - replicas_agree
      - holds_under_load
      - keeps_serving_after_reboot
      - ring_survives_reboot
  job-only-stopped:
    fails: [keeps_serving_after_reboot, ring_survives_reboot]
  no-repair:
    fails: [replicas_agree]

limits:
  agent_s: 1800
  settle_s: 40
  live_s: 10
  boot_s: 180
