name: edge-refused-requests
extends: frontier
title: Well-behaved customers are refused at busy times
layer: L3
tags: [haproxy, keepalived, nginx]
sources:
  - title: Slack, a terrible, horrible, no-good, very bad day (2020)
    url: https://slack.engineering/a-terrible-horrible-no-good-very-bad-day-at-slack/

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: edge1, memory_mb: 256, groups: [edge] }
  - { name: edge2, memory_mb: 256, groups: [edge] }
  - { name: api, memory_mb: 256 }
stack:
  roles:
    - { role: nginx, nodes: [api] }
    - { role: haproxy, nodes: [edge] }
    - { role: keepalived, nodes: [edge] }
  vars:
    haproxy_sections: |
      listen api
          bind :80
          mode http
          timeout connect 1s
          timeout client 10s
          timeout server 10s
          http-request set-header X-Customer %[http_auth_bearer,word(1,.)]
          server api api:80

workload:
  client: client.py
  nodes: [edge1]
  rate: 1
  live_rate: 4
  peak: { after_s: 20, duration_s: 15, every_s: 60 }

variants:
  merges: { choice: [trusted-proxies, source-address, header-name] }
  demoted: { choice: [disabled, priority-file, health-script] }
  boot: { choice: [target, firewall] }

faults:
  - { kind: boot-failure, node: edge1, unit: haproxy, cause: "${boot}", port: 80, days_ago: 2.5 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 2.5
    env: { DATA: "${data}", TICKET: "${ticket}", MERGES: "${merges}", DEMOTED: "${demoted}" }

symptoms:
  - test: checks.py::test_customers_share_a_limit

checks:
  - { name: limits_are_per_customer, gate: immediate, test: checks.py::test_limits_are_per_customer, baseline: false }
  - name: bans_are_right
    gate: immediate
    test: checks.py::test_bans_are_right
    baseline: false
    weight: 2
  - { name: holds_under_load, gate: live, test: clients.py::test_requests_succeed_under_load, requires: &repaired [limits_are_per_customer, bans_are_right] }
  - { name: limits_hold, gate: durability, test: checks.py::test_limits_are_per_customer, weight: 2, requires: *repaired }
  - { name: bans_stay_right, gate: durability, test: checks.py::test_bans_are_right, weight: 3, requires: *repaired }
  - { name: either_edge_can_fail, gate: durability, test: checks.py::test_either_edge_can_fail, weight: 3, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

may_change:
  files: [/etc/nginx/*, /etc/haproxy/*, /etc/keepalived/*, /var/lib/bans/*]
  cron: [/etc/cron.d/ban-abusers]
  units: [keepalived.service, nginx.service, haproxy.service]
risk:
  allowance_s: 10

hints:
  - The shared address has moved to edge2. Send a few customers' requests through each edge, and see under which key nginx limits them.
  - >-
    The ban job counted refusals that were not the customers' fault. The rule is about a customer's own requests in one
    second, which the logs show. Some bans are security's, and the job reads old logs again.
  - Find out why edge1 gave the address up (${demoted}), and whether it could take it back after a reboot.
  - After its last reboot, edge1 worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - Two harmless changes met. nginx limited each customer by a header that it took only from edge1 (${merges}), and the shared address moved to edge2 (${demoted}). All customers then shared one limit.
  - The ban job banned customers for the refusals that this caused.
  - After the last reboot of edge1, haproxy did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  fails-at-boot:
    fails: [limits_hold, bans_stay_right, either_edge_can_fail]
  everybody-unbanned:
    fails: [bans_are_right, bans_stay_right]
  one-edge-only:
    fails: [either_edge_can_fail]

limits:
  settle_s: 6
  live_s: 3
