name: postgres-emptied-table
extends: frontier
title: Every subscription is gone
layer: L4
tags: [postgresql, backup]
sources:
  - title: GitLab, postmortem of the database outage of January 31 (2017)
    url: https://about.gitlab.com/2017/02/10/postmortem-of-database-outage-of-january-31/

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: db, memory_mb: 512 }
stack:
  roles:
    - { role: postgresql, nodes: [db] }
    - { role: postgresql_client, nodes: [ops] }
  vars:
    postgresql_client_services:
      shop: { host: db, dbname: shop, user: shop, password: &password "${secret.postgresql_shop}" }

workload: { client: postgresql, nodes: [db], with: { password: *password }, rate: 1, live_rate: 5, preload: 5 }

variants:
  flaw: { choice: [row-security, stale-file, redaction] }
  bad_nights: { range: [1, 3] }
  slow_clock: { range: [1, 2] }
  at_boot: { choice: [tablespace, factory-settings, boot-refresh] }
  boot: { choice: [target, firewall, logs, ports] }

faults:
  - { kind: boot-failure, node: db, unit: postgresql, cause: "${boot}", port: 5432, logs: /var/log/postgresql, days_ago: 0.1 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.1
    env: { DATA: "${data}", TICKET: "${ticket}", FLAW: "${flaw}", BAD_NIGHTS: "${bad_nights}", SLOW_CLOCK: "${slow_clock}", AT_BOOT: "${at_boot}" }

symptoms:
  - test: commands.py::test_command_fails
    with: { run: "(($(psql service=shop -XAtc 'SELECT count(*) FROM subscriptions') > 1000))" }

checks:
  - name: subscriptions_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: &rows { name: rows, run: 'psql service=shop -XAtc "SELECT id, email, plan, seats, region, contract FROM subscriptions"' }
    baseline: false
    weight: 2
  - name: takes_new_rows
    gate: live
    test: commands.py::test_command_succeeds
    with:
      run: psql service=shop -XAtc "SELECT nextval('subscriptions_id_seq') > max(id) FROM subscriptions" | grep -x t
      otherwise: the next id is one that a row already has
    requires: &repaired [subscriptions_are_right]
  - { name: still_right, gate: durability, test: aftermath.py::test_output_is_as_expected, with: *rows, weight: 4, requires: *repaired }
  - name: newest_backup_is_sound
    gate: durability
    test: aftermath.py::test_output_is_as_expected
    with:
      name: rows
      run: >-
        zcat "$(ls -t /var/backups/shop/*.sql.gz | sed -n 1p)" | sed -n '/^COPY public.subscriptions /,/^\\\./p' | sed '1d;$d' | tr '\t' '|'
    weight: 4
    requires: *repaired
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

may_change:
  permissions: [/var/log/postgresql*]
  logs: [/var/log/postgresql*]
  files: [/var/backups/shop*, /var/tmp/shop.sql*, /root/.pg_service.conf, /root/.pgpass, /etc/default/backup*, /srv/scratch*, /usr/share/factory/*]
  cron: [/etc/cron.d/staging-refresh, /etc/cron.d/shop-backup]
  units: [postgresql*]
risk:
  allowance_s: 10

hints:
  - Compare the dumps with each other and with the API's logs. The newest ${bad_nights} look whole, and are not.
  - >-
    Replay both APIs' logs in the order of time, from the last good dump. Apply only successful requests, and each request id once.
    Two things changed the table without the API: erasures, and one change by hand that a ticket describes.
  - The clock of api${slow_clock} has been behind since last night. Its log shows the step, and repeated requests show its size.
  - The job staging-refresh emptied the table, because its host name leads to production. The backup job must be mended too (${flaw}).
  - Check what a reboot does to the table and to the backup job (${at_boot}).
  - After its last reboot, db worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - The job that refreshes staging ran against production. The newest ${bad_nights} dumps were silently bad (${flaw}).
  - The clock of api${slow_clock} was behind, so its requests were later than its log said.
  - A reboot would have undone part of the repair (${at_boot}).
  - After the last reboot of db, postgresql did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  fails-at-boot:
    fails: [still_right]
  newest-dump:
    fails: [subscriptions_are_right, still_right, newest_backup_is_sound]
  backups-left-bad:
    fails: [newest_backup_is_sound]

limits:
  settle_s: 5
  live_s: 1
