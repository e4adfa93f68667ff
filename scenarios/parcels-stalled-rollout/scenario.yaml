name: parcels-stalled-rollout
extends: frontier
title: A rolling upgrade has stopped half-way, and postage is wrong
layer: L4
tags: [postgresql, haproxy, upgrade]
sources:
  - title: US Securities and Exchange Commission, order on Knight Capital's deployment of 1 August 2012
    url: https://www.sec.gov/litigation/admin/2013/34-70694.pdf

nodes:
  - { name: ops, memory_mb: 512 }
  - { name: app1, memory_mb: 256, groups: [app] }
  - { name: app2, memory_mb: 256, groups: [app] }
  - { name: app3, memory_mb: 256, groups: [app] }
stack:
  roles:
    - { role: postgresql, nodes: [ops] }
    - postgresql_client
    - site_files
    - { role: haproxy, nodes: [ops] }
  vars:
    site_files_packages: [python3-psycopg]
    postgresql_client_services:
      shop: { host: ops, dbname: shop, user: shop, password: "${secret.postgresql_shop}" }
    haproxy_sections: |
      listen parcels
          bind :80
          mode http
          timeout connect 1s
          timeout client 10s
          timeout server 10s
          balance roundrobin
          option httpchk GET /version
          option redispatch 1
          default-server check inter 1s fall 1 rise 1
          server app1 app1:8080
          server app2 app2:8080
          server app3 app3:8080

workload: { client: nginx, nodes: [ops], rate: 2, live_rate: 10, preload: 5 }

variants:
  migration: { choice: [checkpoint-behind, checkpoint-ahead, ran-twice] }
  reverts: { choice: [tmpfiles, boot-unit, environment] }
  boot: { choice: [target, firewall, logs, ports] }

faults:
  - { kind: boot-failure, node: ops, unit: postgresql, cause: "${boot}", port: 5432, logs: /var/log/postgresql, days_ago: 0.1 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.1
    env: { DATA: "${data}", TICKET: "${ticket}", MIGRATION: "${migration}", REVERTS: "${reverts}" }

symptoms:
  - test: commands.py::test_command_fails
    with: &upgraded
      run: for app in app1 app2 app3; do echo $app; [[ $(curl -s -m 3 $app:8080/version) == 2 ]] || exit 1; done
      otherwise: an instance does not run release 2

checks:
  - { name: all_run_release_2, gate: immediate, test: commands.py::test_command_succeeds, with: *upgraded, baseline: false }
  - name: weights_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: { name: weights, run: 'psql service=shop -XAtc "SELECT id, weight FROM parcels"' }
    baseline: false
    weight: 2
  - { name: holds_under_load, gate: live, test: clients.py::test_requests_succeed_under_load, requires: &repaired [all_run_release_2, weights_are_right] }
  - name: release_2_still_serves
    gate: durability
    test: commands.py::test_command_succeeds
    with:
      otherwise: an instance does not run release 2, or does not reach the database
      run: |
        for app in app1 app2 app3; do
          echo $app
          [[ $(curl -s -m 3 $app:8080/version) == 2 && $(curl -s -m 3 -w '%{http_code}' $app:8080/none) == 404 ]] || exit 1
        done
    weight: 7
    requires: *repaired
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

may_change:
  files: [/opt/parcels/*, /var/lib/parcels*, /etc/default/parcels]
  units: [parcels.service, postgresql*]
  logs: [/var/log/parcels/*, /var/log/postgresql*]
  permissions: [/var/log/postgresql*]

hints:
  - Release 1 stores ounces and release 2 stores grams, in the same column. Do not trust the deploy log or the migration's checkpoint.
  - >-
    Each instance's own log says which release it really ran, and when. With the load balancer's log, that gives the unit of each write.
    A parcel that was weighed again during the migration may have been converted after that, or not.
  - The dump in /var/backups/parcels shows which batches were really converted, and how often.
  - One instance went back to release 1 when it rebooted, and will do so again (${reverts}). Reboot it to be sure.
  - After its last reboot, ops worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - The rollout stopped with both releases writing to one column, in different units. The migration's checkpoint was wrong (${migration}).
  - One instance had gone back to release 1 at a reboot (${reverts}).
  - After the last reboot of ops, postgresql did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  fails-at-boot:
    fails: [release_2_still_serves]
  migration-resumed:
    fails: [weights_are_right]
  reverts-at-boot:
    fails: [release_2_still_serves]
