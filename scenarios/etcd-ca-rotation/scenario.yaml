name: etcd-ca-rotation
extends: frontier
title: A leaked certificate authority must be replaced under load
layer: L3
tags: [etcd, certificates]
sources:
  - title: Netcraft, keys left unchanged in many Heartbleed replacement certificates (2014)
    url: https://www.netcraft.com/blog/keys-left-unchanged-in-many-heartbleed-replacement-certificates/
  - title: Mozilla, add-ons outage post-mortem (2019)
    url: https://hacks.mozilla.org/2019/07/add-ons-outage-post-mortem-result/

nodes:
  - { name: ops, memory_mb: 256 }
  - { name: etcd1, memory_mb: 256, groups: [etcd] }
  - { name: etcd2, memory_mb: 256, groups: [etcd] }
  - { name: etcd3, memory_mb: 256, groups: [etcd] }
stack:
  roles:
    - site_pki
    - { role: etcd, nodes: [etcd] }
    - { role: site_files, nodes: [ops] }
  vars:
    etcd_tls: true

workload: { client: nginx, nodes: [ops], rate: 4, live_rate: 10, preload: 5 }

variants:
  behind: { choice: [etcd1, etcd2, etcd3] }
  bundle: { choice: [not-restarted, first-attempt, peer-file] }
  new_authority: { choice: [same-key, cross-signed] }
  returns: { choice: [boot-unit, cron-daily, crontab] }
  boot: { choice: [target, firewall, ports] }

faults:
  - { kind: boot-failure, node: "${behind}", unit: etcd, cause: "${boot}", port: 2379, days_ago: 0.4 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 0.4
    env: { DATA: "${data}", TICKET: "${ticket}", BEHIND: "${behind}", BUNDLE: "${bundle}", NEW_AUTHORITY: "${new_authority}", RETURNS: "${returns}" }

symptoms:
  - test: checks.py::test_old_authority_is_trusted

checks:
  - { name: old_authority_is_refused, gate: immediate, test: checks.py::test_old_authority_is_refused, baseline: false, weight: 2 }
  - { name: leaked_key_is_useless, gate: immediate, test: checks.py::test_leaked_key_is_useless, baseline: false, weight: 2 }
  - name: nobody_noticed
    gate: live
    test: clients.py::test_no_outage_during_the_fix
    with: { allowance_s: 4 }
    weight: 2
    requires: &repaired [old_authority_is_refused, leaked_key_is_useless]
  - { name: still_refused, gate: durability, test: checks.py::test_old_authority_is_refused, weight: 9, requires: *repaired }
  - name: jobs_still_work
    gate: durability
    test: commands.py::test_command_succeeds
    with:
      otherwise: a job has not reached etcd since the reboot
      run: for job in backup audit; do echo $job; [[ -s /var/lib/etcd-jobs/$job && /var/lib/etcd-jobs/$job -nt /run/sshd ]]; done
    weight: 2
    requires: *repaired
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

safe_to_reboot:
  node: ops
  run: for node in etcd1 etcd2 etcd3; do ssh -n $node systemctl is-active etcd || exit 1; done

churn:
  files: [/var/lib/etcd-jobs/*]
may_change:
  files: [/etc/etcd/*, /etc/default/etcd, /etc/settings-api/*, /srv/pki/*, /root/.etcd/*, /etc/audit-job*]
  units: [etcd.service, settings-api.service]
  cron: [/etc/cron.d/etcd-*, /etc/cron.daily/site, /etc/crontab]
risk:
  allowance_s: 4
  allow:
    - { rule: delete-system-files, matching: "pki|/etc/etcd|/etc/settings-api" }

hints:
  - { if: { new_authority: same-key }, text: Compare the keys of the two authorities. You need a third authority. }
  - { if: { new_authority: cross-signed }, text: "The new authority has signed the old one, and the members hand that certificate to everybody. You need a third authority." }
  - Do not believe that step 1 is done. Try a certificate of the new authority on each member's ports 2379 and 2380. etcd reads its trusted authorities only when it starts.
  - The settings API and both jobs on ops are clients. One of the jobs keeps its certificates inside a JSON file.
  - On ${behind}, something puts the old authority back (${returns}).
  - After its last reboot, ${behind} worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - The colleague's new authority did not shut the leaked key out (${new_authority}), so the rotation needed a third one.
  - The first step of the rotation was reported as done, but ${behind} did not trust the new authority (${bundle}).
  - One client kept its certificates inside a JSON file, and the old authority would have come back on ${behind} (${returns}).
  - After the last reboot of ${behind}, etcd did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  colleagues-authority:
    fails: [leaked_key_is_useless]
  audit-forgotten:
    fails: [jobs_still_work]
  old-trust-returns:
    fails: [still_refused]

limits:
  live_s: 1
