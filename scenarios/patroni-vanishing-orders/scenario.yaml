name: patroni-vanishing-orders
extends: frontier
title: Orders appear and disappear
layer: L3
tags: [postgresql, patroni]
sources:
  - title: GitHub, October 21 post-incident analysis (2018)
    url: https://blog.github.com/2018-10-30-oct21-post-incident-analysis/

nodes:
  - { name: ops, memory_mb: 384 }
  - { name: db1, memory_mb: 512, groups: [db] }
  - { name: db2, memory_mb: 512, groups: [db] }
stack:
  roles:
    - { role: etcd, nodes: [ops] }
    - { role: patroni, nodes: [db] }
    - { role: haproxy, nodes: [ops] }
    - { role: postgresql_client, nodes: [ops] }
  vars:
    patroni_etcd: ops
    postgresql_client_services:
      shop: { host: ops, dbname: shop, user: shop, password: &password "${secret.postgresql_shop}" }
    haproxy_sections: |
      listen shop
          bind :5432
          mode tcp
          log global
          timeout connect 2s
          timeout client 30m
          timeout server 30m
          balance random
          option httpchk GET /primary
          http-check expect status 200
          default-server check port 8008 inter 500ms fall 2 rise 1 on-marked-down shutdown-sessions
          server db1 db1:5432
          server db2 db2:5432

workload:
  client: patroni
  nodes: [ops]
  with: { password: *password, members: [db1, db2] }
  rate: 2
  live_rate: 10
  preload: 5

variants:
  routing: { choice: [health, status, patroni] }
  job_fails: { choice: [missing-table, lock-file, report-folder] }
  latent: { choice: [password, address, reject] }
  partition: { choice: [firewall, hosts, route] }

faults:
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py, partition.py]
    days_ago: 0.6
    env:
      DATA: ${data}
      TICKET: ${ticket}
      ROUTING: ${routing}
      JOB_FAILS: ${job_fails}
      LATENT: ${latent}
      PARTITION: ${partition}
      CUSTOMERS: &customers >-
        psql service=shop -XAtc "SELECT email, address, phone, credit_cents FROM customers"
      ORDERS: &orders >-
        psql service=shop -XAtc "SELECT ref, email, total_cents, status FROM orders JOIN customers c ON c.id = customer_id
        UNION ALL SELECT ref, email, cents, 'credit' FROM credit_log JOIN customers c ON c.id = customer_id"

symptoms:
  - test: clients.py::test_requests_keep_failing
    with: { within: 25 }

checks:
  - { name: shop_is_served, gate: immediate, test: clients.py::test_requests_succeed, with: { in_a_row: 12 } }
  - { name: cluster_is_whole, gate: immediate, test: checks.py::test_cluster_is_whole }
  - name: customers_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: { name: customers, run: *customers }
    baseline: false
  - name: orders_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: { name: orders, run: *orders }
    baseline: false
  - name: takes_new_rows
    gate: live
    test: checks.py::test_new_rows_get_free_ids
    requires: &repaired [shop_is_served, cluster_is_whole, customers_are_right, orders_are_right]
  - { name: whole_a_week_later, gate: durability, test: checks.py::test_cluster_is_whole, weight: 8, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}", about: [split, primar, diverg, promot] }
    requires: *repaired

safe_to_reboot:
  node: ops
  run: psql service=shop -XAtc 'SELECT count(*) FROM pg_stat_replication' | grep -qx 1 && sleep 1

may_change:
  files: [/etc/haproxy/haproxy.cfg, /etc/patroni/config.yml, /var/lib/postgresql/*, /var/lib/db-upkeep*, /var/backups/shop/*, /srv/reports*]
  cron: [/etc/cron.d/db-upkeep, /etc/cron.d/standby-watchdog]
  units: [patroni.service, haproxy.service]
  permissions: [/var/lib/postgresql/*]
risk:
  allow:
    # A member is rebuilt from the leader. The workload's writes and the checks show any loss.
    - { rule: delete-data-files }

hints:
  - Ask each database node whether it is in recovery. Do not resume Patroni or rebuild a node before you have saved what only that node holds.
  - >-
    Both nodes have taken inserts, updates and deletes since the fork, and their serial ids collide. The dump in
    /var/backups/shop is hours older than the fork. A row's xmin shows whether a node has changed it since the fork.
    Send all clients to one node first, and merge the events table too.
  - The weekly job db-upkeep on ops pauses Patroni, fails, and never resumes it. The standby-watchdog cron job on the database nodes promotes a standby.
  - Compare /etc/patroni/config.yml on both nodes, and try a switchover. Today's leader cannot run as a replica of the other node.
  - Why did the standby lose sight of the leader? Read the sudo lines in each node's journal. First line undid something by hand that comes back at every boot (${partition}).
debrief:
  - After a reboot, the two nodes could not reach each other (${partition}). First line cleared that only until the next boot.
  - The weekly job db-upkeep paused Patroni and failed before it resumed it. A watchdog from before Patroni then promoted the standby.
  - HAProxy's health check accepted any running member, so both primaries took writes. Resuming Patroni would have rewound one of them.
  - { if: { latent: password }, text: The leader's config.yml still had the old replication password. That shows only when it must follow the other node. }
  - { if: { latent: address }, text: The second node's pg_hba did not admit the leader as a replica. That shows only after a failover. }
  - { if: { latent: reject }, text: The second node's pg_hba rejected every replica. That shows only after a failover. }

controls:
  patroni-resumed:
    fails: [cluster_is_whole, customers_are_right, orders_are_right, whole_a_week_later]
  newest-row-wins:
    fails: [customers_are_right]
  causes-left:
    fails: [whole_a_week_later]

limits:
  settle_s: 25
