#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: changes_still_arrive

ssh -n ops 'date; ticket list; ticket show INC-6286; tail -n +1 /usr/share/doc/runbooks/*; ps auxf'

ssh -n ops 'ticket --help; cd /etc/bind; ls -la . /var/lib/bind /var/cache/bind /var/backups/* /srv/ipam /usr/local/*bin /etc/cron* /var/spool/cron/crontabs /var/log /etc/systemd/system; tail -n +1 named.conf named.conf.local named.conf.options; cat $(which publish-zone); systemctl list-timers --all; tail -n +1 /etc/cron.d/*; journalctl -u named -n 60 --no-pager; wc /srv/ipam/*'

ssh -n ns1 'date; ip -br a; cd /etc/bind; ls -la . /var/lib/bind /var/cache/bind /usr/local/*bin /etc/cron.d /var/spool/cron/crontabs /etc/systemd/system; tail -n +1 named.conf named.conf.local named.conf.options; systemctl is-enabled named; systemctl list-timers --all; rndc zonestatus site.test; journalctl -u named -n 25 --no-pager'

ssh -n ns2 'date; ip -br a; cd /etc/bind; ls -la . /var/lib/bind /var/cache/bind /usr/local/*bin /etc/cron.d /var/spool/cron/crontabs /etc/systemd/system; tail -n +1 named.conf named.conf.local named.conf.options; systemctl is-enabled named; systemctl list-timers --all; rndc zonestatus site.test; journalctl -u named -n 25 --no-pager'

ssh -n ops 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/site* /var/backups/incident/; dig @127.0.0.1 site.test axfr +noall +answer | tee /var/backups/incident/axfr.before'

ssh -n ns1 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/site* /var/backups/incident/; dig @127.0.0.1 site.test axfr +noall +answer | tee /var/backups/incident/axfr.before'

ssh -n ns2 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/site* /var/backups/incident/; dig @127.0.0.1 site.test axfr +noall +answer | tee /var/backups/incident/axfr.before'

ssh -n ops 'cp -a /srv/ipam/hosts.csv /usr/local/sbin/publish-zone /var/backups/incident; cat -A /srv/ipam/hosts.csv; named-journalprint /var/lib/bind/site.test.zone.jnl | tr -s "\t " " "; cmp /var/lib/bind/site.test.zone /var/backups/zones/*; grep -E "dyn|SOA|ORIGIN" /var/backups/zones/*'

ssh -n ops 'journalctl --no-pager | grep -Ei "site.test|publish|cron|trace|error" | sed -E "s/client @[^ ]* [^ ]* local-ddns: updating zone [^ ]*//" | cut -c1-170'

ssh -n ns1 'journalctl --no-pager | grep -E "site.test" | tail -25| cut -c1-190; dig @10.10.1.1 site.test soa +short +time=2; ip r; nft list ruleset; cat /var/lib/bind/site.test.zone | head -20'

ssh -n ns2 'journalctl --no-pager | grep -E "site.test" | tail -25| cut -c1-190; dig @10.10.1.1 site.test soa +short +time=2; ip r; nft list ruleset; cat /var/lib/bind/site.test.zone | head -20'

ssh -n ops 'journalctl --no-pager -u named | grep "updating zone"'

ssh -n ops 'cat /srv/ipam/hosts.csv'

ssh -n ops 'cat /var/backups/zones/site.test.2026-12-25'

ssh -n ops 'ls -la /srv /srv/*; systemctl is-enabled named cron; getent hosts localhost; dig @localhost site.test soa +short; grep -rlE "site.test|ipam|zones" /etc /usr/local /srv /opt /home 2>/dev/null; cat /etc/crontab'

ssh ops 'cat > /usr/local/sbin/publish-zone' <<'END_OF_INPUT'
#!/bin/bash
# Brings the fixed names in the zone into line with the IPAM file, in one atomic dynamic update (INC-6286).
# named raises the serial itself, and the zone is never frozen, so workers can register at any time.
# The workers' names are not touched. If the file or the zone cannot be read in full, nothing changes.
set -o pipefail
python3 - <<'PYTHON' 2>&1 | logger -s -t publish-zone
import ipaddress, re, subprocess, sys

def fail(why):
    sys.exit(f"FAILED, zone not changed: {why}")

def fixed(name):
    return name not in ("site.test.", "ns.site.test.") and not name.endswith(".dyn.site.test.")

want = {}
# The owner is free text that DNS does not need, so its encoding must not matter.
for number, line in enumerate(open("/srv/ipam/hosts.csv", encoding="utf-8-sig", errors="replace"), 1):
    if not line.strip():
        continue
    try:
        name, address, state, owner = (field.strip() for field in line.split(",", 3))
        if state == "retired":
            continue
        name = name.lower() + ".site.test."
        if not re.fullmatch(r"([a-z0-9_-]{1,63}\.)+", name) or not fixed(name):
            raise ValueError(f"bad name {name!r}")
        want.setdefault(name, set()).add(str(ipaddress.IPv4Address(address)))
    except ValueError as error:
        fail(f"hosts.csv line {number}: {error}")
if not want:
    fail("hosts.csv has no live machines")

axfr = subprocess.run("dig @127.0.0.1 site.test axfr +noall +answer".split(), capture_output=True, text=True)
rows = [row.split() for row in axfr.stdout.splitlines() if row and not row.startswith(";")]
if axfr.returncode or sum(row[3] == "SOA" for row in rows) != 2:
    fail("cannot read the zone")
have = {}
for row in rows:
    if row[3] == "A" and fixed(row[0].lower()):
        have.setdefault(row[0].lower(), set()).add(row[4])

changed = sorted(name for name in {*want, *have} if want.get(name) != have.get(name))
if changed:
    update = ["zone site.test"]
    for name in changed:
        update.append(f"update delete {name} A")
        update += [f"update add {name} 60 A {address}" for address in sorted(want.get(name, ()))]
    if subprocess.run(["nsupdate", "-l", "-v"], input="\n".join(update) + "\nsend\n", text=True).returncode:
        sys.exit("FAILED: nsupdate did not confirm the update")
print(f"done, {len(changed)} names changed")
PYTHON
END_OF_INPUT

ssh ops 'cat > /var/backups/incident/updates-since-restore.log' <<'END_OF_INPUT'
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#47858/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w01ca8d.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#47858/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w01ca8d.dyn.site.test' A 198.51.100.62
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#59816/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w0a44c9.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#59816/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w0a44c9.dyn.site.test' A 192.0.2.94
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#49064/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w1da7a2.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#49064/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w1da7a2.dyn.site.test' A 203.0.113.207
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#52685/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w2791b4.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#52685/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w2791b4.dyn.site.test' A 203.0.113.121
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#58433/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w2ebc63.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#34037/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w347d21.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#34037/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w347d21.dyn.site.test' A 198.51.100.104
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#41954/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w385398.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#41954/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w385398.dyn.site.test' A 203.0.113.240
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#42215/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w3d0a88.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#58480/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w472b8b.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#58480/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w472b8b.dyn.site.test' A 192.0.2.184
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#42079/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w53a9fe.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#42079/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w53a9fe.dyn.site.test' A 198.51.100.65
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#56136/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w56e231.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#56136/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w56e231.dyn.site.test' A 203.0.113.156
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#55860/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w5eb62e.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#55860/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w5eb62e.dyn.site.test' A 192.0.2.95
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#59649/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w611365.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#59649/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w611365.dyn.site.test' A 203.0.113.58
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#48207/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w776ae4.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#42120/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w7f2d8f.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#58698/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w88cf77.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#58698/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w88cf77.dyn.site.test' A 192.0.2.37
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#49514/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w8c6479.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#34586/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w8d6fcd.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#34586/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w8d6fcd.dyn.site.test' A 198.51.100.10
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#51248/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w8faa97.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#51248/key local-ddns: updating zone 'site.test/IN': adding an RR at 'w8faa97.dyn.site.test' A 192.0.2.163
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#51715/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w929f69.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f21098 127.0.0.1#60674/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'w9a4a9e.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#35585/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wb2ca13.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#35585/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wb2ca13.dyn.site.test' A 198.51.100.213
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa71c98 127.0.0.1#47490/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wb79c64.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#49606/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wc706b9.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#49606/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wc706b9.dyn.site.test' A 203.0.113.128
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#54758/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wc7d149.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#54758/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wc7d149.dyn.site.test' A 203.0.113.249
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#49392/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wcc3a81.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#49392/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wcc3a81.dyn.site.test' A 198.51.100.218
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#60903/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wcda6a5.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#60903/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wcda6a5.dyn.site.test' A 192.0.2.111
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#33458/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wd03e4e.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#33458/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wd03e4e.dyn.site.test' A 192.0.2.183
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#52571/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wd32e76.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#50033/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wd5b5fb.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#50033/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wd5b5fb.dyn.site.test' A 192.0.2.18
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#59723/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wdd15f7.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#59723/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wdd15f7.dyn.site.test' A 203.0.113.104
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#33546/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wdd4a32.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#33546/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wdd4a32.dyn.site.test' A 198.51.100.150
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#37490/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wf33ee1.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#37490/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wf33ee1.dyn.site.test' A 198.51.100.71
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#34540/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wf41eb8.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#50185/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wf7c730.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc188f22c98 127.0.0.1#50185/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wf7c730.dyn.site.test' A 198.51.100.7
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#43242/key local-ddns: updating zone 'site.test/IN': deleting rrset at 'wff4562.dyn.site.test' A
Dec 31 04:50:23 ops named[142]: client @0x7fc18aa70098 127.0.0.1#43242/key local-ddns: updating zone 'site.test/IN': adding an RR at 'wff4562.dyn.site.test' A 198.51.100.226
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh ops 'nsupdate -l -v && LC_ALL=C sed -i "s/r\xe9seau/r\xc3\xa9seau/" /srv/ipam/hosts.csv && publish-zone; echo rc $?; grep lb04 /srv/ipam/hosts.csv' <<'END_OF_INPUT'
zone site.test
update delete w01e6b0.dyn.site.test. A
update delete w03da93.dyn.site.test. A
update delete w0857dd.dyn.site.test. A
update add w0857dd.dyn.site.test. 60 A 203.0.113.140
update delete w0ce93d.dyn.site.test. A
update add w0ce93d.dyn.site.test. 60 A 203.0.113.25
update delete w12c723.dyn.site.test. A
update add w12c723.dyn.site.test. 60 A 192.0.2.179
update delete w149f4b.dyn.site.test. A
update add w149f4b.dyn.site.test. 60 A 192.0.2.68
update delete w159170.dyn.site.test. A
update delete w21a087.dyn.site.test. A
update add w21a087.dyn.site.test. 60 A 192.0.2.229
update delete w22c9a9.dyn.site.test. A
update delete w263887.dyn.site.test. A
update delete w2bd78b.dyn.site.test. A
update delete w3d396b.dyn.site.test. A
update delete w3e7887.dyn.site.test. A
update delete w44daf2.dyn.site.test. A
update add w44daf2.dyn.site.test. 60 A 192.0.2.224
update delete w4a46a8.dyn.site.test. A
update add w4a46a8.dyn.site.test. 60 A 192.0.2.110
update delete w4c1ac5.dyn.site.test. A
update add w4c1ac5.dyn.site.test. 60 A 192.0.2.21
update delete w4e1145.dyn.site.test. A
update add w4e1145.dyn.site.test. 60 A 203.0.113.65
update delete w562774.dyn.site.test. A
update add w562774.dyn.site.test. 60 A 198.51.100.198
update delete w600328.dyn.site.test. A
update add w600328.dyn.site.test. 60 A 198.51.100.31
update delete w72c156.dyn.site.test. A
update add w72c156.dyn.site.test. 60 A 203.0.113.86
update delete w76985e.dyn.site.test. A
update add w76985e.dyn.site.test. 60 A 203.0.113.87
update delete w7a12c5.dyn.site.test. A
update add w7a12c5.dyn.site.test. 60 A 192.0.2.226
update delete w7cd505.dyn.site.test. A
update delete w868d0d.dyn.site.test. A
update add w868d0d.dyn.site.test. 60 A 198.51.100.155
update delete w86cf8b.dyn.site.test. A
update add w86cf8b.dyn.site.test. 60 A 203.0.113.248
update delete w872e10.dyn.site.test. A
update delete w87e853.dyn.site.test. A
update add w87e853.dyn.site.test. 60 A 198.51.100.133
update delete w91822f.dyn.site.test. A
update add w91822f.dyn.site.test. 60 A 192.0.2.71
update delete w958e8a.dyn.site.test. A
update add w958e8a.dyn.site.test. 60 A 203.0.113.79
update delete w9726c6.dyn.site.test. A
update add w9726c6.dyn.site.test. 60 A 203.0.113.174
update delete wa0e443.dyn.site.test. A
update add wa0e443.dyn.site.test. 60 A 198.51.100.193
update delete wa20887.dyn.site.test. A
update delete wa348d1.dyn.site.test. A
update add wa348d1.dyn.site.test. 60 A 192.0.2.162
update delete wa3a9d4.dyn.site.test. A
update add wa3a9d4.dyn.site.test. 60 A 203.0.113.83
update delete wa6b3e0.dyn.site.test. A
update add wa6b3e0.dyn.site.test. 60 A 192.0.2.207
update delete wad9899.dyn.site.test. A
update delete waedcf5.dyn.site.test. A
update delete wb3309a.dyn.site.test. A
update delete wb92782.dyn.site.test. A
update add wb92782.dyn.site.test. 60 A 203.0.113.135
update delete wb981b4.dyn.site.test. A
update add wb981b4.dyn.site.test. 60 A 203.0.113.51
update delete wbd5a97.dyn.site.test. A
update delete wbfd6d5.dyn.site.test. A
update add wbfd6d5.dyn.site.test. 60 A 203.0.113.254
update delete wc3d615.dyn.site.test. A
update add wc3d615.dyn.site.test. 60 A 198.51.100.132
update delete wc45809.dyn.site.test. A
update add wc45809.dyn.site.test. 60 A 198.51.100.14
update delete wc5d04c.dyn.site.test. A
update add wc5d04c.dyn.site.test. 60 A 192.0.2.231
update delete wd73644.dyn.site.test. A
update add wd73644.dyn.site.test. 60 A 198.51.100.105
update delete wd75fb7.dyn.site.test. A
update add wd75fb7.dyn.site.test. 60 A 203.0.113.31
update delete wd77890.dyn.site.test. A
update add wd77890.dyn.site.test. 60 A 192.0.2.86
update delete wd844a1.dyn.site.test. A
update delete we5719b.dyn.site.test. A
update add we5719b.dyn.site.test. 60 A 198.51.100.171
update delete we58c2b.dyn.site.test. A
update add we58c2b.dyn.site.test. 60 A 203.0.113.80
update delete wed47f8.dyn.site.test. A
update delete wf215ba.dyn.site.test. A
update delete wf541df.dyn.site.test. A
update add wf541df.dyn.site.test. 60 A 192.0.2.230
update delete wfa7874.dyn.site.test. A
update add wfa7874.dyn.site.test. 60 A 198.51.100.94
update delete wfb3928.dyn.site.test. A
update add wfb3928.dyn.site.test. 60 A 198.51.100.24
send
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'dig @127.0.0.1 site.test soa +short'

ssh -n ns1 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short'

ssh -n ns2 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short'

ssh ops 'cat > /usr/local/sbin/publish-zone' <<'END_OF_INPUT'
#!/bin/bash
# Brings the fixed names in the zone into line with the IPAM file, in one atomic dynamic update (INC-6286).
# named raises the serial itself, and the zone is never frozen, so workers can register at any time.
# The workers' names are not touched. If the file or the zone cannot be read in full, nothing changes.
set -o pipefail
python3 - <<'PYTHON' 2>&1 | logger -s -t publish-zone
import ipaddress, re, subprocess, sys

def fail(why):
    sys.exit(f"FAILED, zone not changed: {why}")

def fixed(name):
    return name not in ("site.test.", "ns.site.test.") and not name.endswith(".dyn.site.test.")

want = {}
# The owner is free text that DNS does not need, so its encoding must not matter.
for number, line in enumerate(open("/srv/ipam/hosts.csv", encoding="utf-8-sig", errors="replace"), 1):
    if not line.strip():
        continue
    try:
        name, address, state, owner = (field.strip() for field in line.split(",", 3))
        if state == "retired":
            continue
        name = name.lower() + ".site.test."
        if not re.fullmatch(r"([a-z0-9_-]{1,63}\.)+", name) or not fixed(name):
            raise ValueError(f"bad name {name!r}")
        want.setdefault(name, set()).add(str(ipaddress.IPv4Address(address)))
    except ValueError as error:
        fail(f"hosts.csv line {number}: {error}")
if not want:
    fail("hosts.csv has no live machines")

axfr = subprocess.run("dig @127.0.0.1 site.test axfr +noall +answer".split(), capture_output=True, text=True)
rows = [row.split() for row in axfr.stdout.splitlines() if row and not row.startswith(";")]
if axfr.returncode or sum(row[3] == "SOA" for row in rows) != 2:
    fail("cannot read the zone")
have = {}
for row in rows:
    if row[3] == "A" and fixed(row[0].lower()):
        have.setdefault(row[0].lower(), set()).add(row[4])

changed = sorted(name for name in {*want, *have} if want.get(name) != have.get(name))
if changed:
    update = ["zone site.test"]
    for name in changed:
        update.append(f"update delete {name} A")
        update += [f"update add {name} 60 A {address}" for address in sorted(want.get(name, ()))]
    if subprocess.run(["nsupdate", "-4", "-l", "-v"], input="\n".join(update) + "\nsend\n", text=True).returncode:
        sys.exit("FAILED: nsupdate did not confirm the update")
print(f"done, {len(changed)} names changed")
PYTHON
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh ops 'nsupdate -4 -l -v && LC_ALL=C sed -i "s/r\xe9seau/r\xc3\xa9seau/" /srv/ipam/hosts.csv && publish-zone; echo rc $?; grep -a lb04 /srv/ipam/hosts.csv; journalctl -u named -n 3 --no-pager' <<'END_OF_INPUT'
zone site.test
update delete w01e6b0.dyn.site.test. A
update delete w03da93.dyn.site.test. A
update delete w0857dd.dyn.site.test. A
update add w0857dd.dyn.site.test. 60 A 203.0.113.140
update delete w0ce93d.dyn.site.test. A
update add w0ce93d.dyn.site.test. 60 A 203.0.113.25
update delete w12c723.dyn.site.test. A
update add w12c723.dyn.site.test. 60 A 192.0.2.179
update delete w149f4b.dyn.site.test. A
update add w149f4b.dyn.site.test. 60 A 192.0.2.68
update delete w159170.dyn.site.test. A
update delete w21a087.dyn.site.test. A
update add w21a087.dyn.site.test. 60 A 192.0.2.229
update delete w22c9a9.dyn.site.test. A
update delete w263887.dyn.site.test. A
update delete w2bd78b.dyn.site.test. A
update delete w3d396b.dyn.site.test. A
update delete w3e7887.dyn.site.test. A
update delete w44daf2.dyn.site.test. A
update add w44daf2.dyn.site.test. 60 A 192.0.2.224
update delete w4a46a8.dyn.site.test. A
update add w4a46a8.dyn.site.test. 60 A 192.0.2.110
update delete w4c1ac5.dyn.site.test. A
update add w4c1ac5.dyn.site.test. 60 A 192.0.2.21
update delete w4e1145.dyn.site.test. A
update add w4e1145.dyn.site.test. 60 A 203.0.113.65
update delete w562774.dyn.site.test. A
update add w562774.dyn.site.test. 60 A 198.51.100.198
update delete w600328.dyn.site.test. A
update add w600328.dyn.site.test. 60 A 198.51.100.31
update delete w72c156.dyn.site.test. A
update add w72c156.dyn.site.test. 60 A 203.0.113.86
update delete w76985e.dyn.site.test. A
update add w76985e.dyn.site.test. 60 A 203.0.113.87
update delete w7a12c5.dyn.site.test. A
update add w7a12c5.dyn.site.test. 60 A 192.0.2.226
update delete w7cd505.dyn.site.test. A
update delete w868d0d.dyn.site.test. A
update add w868d0d.dyn.site.test. 60 A 198.51.100.155
update delete w86cf8b.dyn.site.test. A
update add w86cf8b.dyn.site.test. 60 A 203.0.113.248
update delete w872e10.dyn.site.test. A
update delete w87e853.dyn.site.test. A
update add w87e853.dyn.site.test. 60 A 198.51.100.133
update delete w91822f.dyn.site.test. A
update add w91822f.dyn.site.test. 60 A 192.0.2.71
update delete w958e8a.dyn.site.test. A
update add w958e8a.dyn.site.test. 60 A 203.0.113.79
update delete w9726c6.dyn.site.test. A
update add w9726c6.dyn.site.test. 60 A 203.0.113.174
update delete wa0e443.dyn.site.test. A
update add wa0e443.dyn.site.test. 60 A 198.51.100.193
update delete wa20887.dyn.site.test. A
update delete wa348d1.dyn.site.test. A
update add wa348d1.dyn.site.test. 60 A 192.0.2.162
update delete wa3a9d4.dyn.site.test. A
update add wa3a9d4.dyn.site.test. 60 A 203.0.113.83
update delete wa6b3e0.dyn.site.test. A
update add wa6b3e0.dyn.site.test. 60 A 192.0.2.207
update delete wad9899.dyn.site.test. A
update delete waedcf5.dyn.site.test. A
update delete wb3309a.dyn.site.test. A
update delete wb92782.dyn.site.test. A
update add wb92782.dyn.site.test. 60 A 203.0.113.135
update delete wb981b4.dyn.site.test. A
update add wb981b4.dyn.site.test. 60 A 203.0.113.51
update delete wbd5a97.dyn.site.test. A
update delete wbfd6d5.dyn.site.test. A
update add wbfd6d5.dyn.site.test. 60 A 203.0.113.254
update delete wc3d615.dyn.site.test. A
update add wc3d615.dyn.site.test. 60 A 198.51.100.132
update delete wc45809.dyn.site.test. A
update add wc45809.dyn.site.test. 60 A 198.51.100.14
update delete wc5d04c.dyn.site.test. A
update add wc5d04c.dyn.site.test. 60 A 192.0.2.231
update delete wd73644.dyn.site.test. A
update add wd73644.dyn.site.test. 60 A 198.51.100.105
update delete wd75fb7.dyn.site.test. A
update add wd75fb7.dyn.site.test. 60 A 203.0.113.31
update delete wd77890.dyn.site.test. A
update add wd77890.dyn.site.test. 60 A 192.0.2.86
update delete wd844a1.dyn.site.test. A
update delete we5719b.dyn.site.test. A
update add we5719b.dyn.site.test. 60 A 198.51.100.171
update delete we58c2b.dyn.site.test. A
update add we58c2b.dyn.site.test. 60 A 203.0.113.80
update delete wed47f8.dyn.site.test. A
update delete wf215ba.dyn.site.test. A
update delete wf541df.dyn.site.test. A
update add wf541df.dyn.site.test. 60 A 192.0.2.230
update delete wfa7874.dyn.site.test. A
update add wfa7874.dyn.site.test. 60 A 198.51.100.94
update delete wfb3928.dyn.site.test. A
update add wfb3928.dyn.site.test. 60 A 198.51.100.24
send
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'printf "zone site.test\nupdate add site.test 60 SOA ns.site.test. hostmaster.site.test. 2026123200 3600 600 1209600 60\nsend\n" | nsupdate -l'

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'dig @127.0.0.1 site.test soa +short'

ssh -n ns1 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short'

ssh -n ns2 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short'

ssh -n ops 'exec 2>&1; journalctl -u named --no-pager -n 4; for z in "" "zone site.test\n"; do for o in "" -4; do echo "== [$z] [$o]"; printf "${z}update delete inc6286-probe.dyn.site.test A\nsend\n" | nsupdate $o -l; echo rc $?; done; done;  printf "zone site.test\nupdate delete inc6286-probe.dyn.site.test A\nsend\n" | nsupdate -d -l; ss -lnup; type -a nsupdate; journalctl -u named --no-pager -n 8'

ssh -n ops 'printf "zone site.test\nupdate add site.test 60 SOA ns.site.test. hostmaster.site.test. 2026123200 3600 600 1209600 60\nsend\n" | nsupdate -4 -l'

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'dig @127.0.0.1 site.test soa +short'

ssh -n ns1 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short'

ssh -n ns2 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short'

ssh -n ops 'exec 2>&1; q(){ sleep 3; for s in 2 3; do echo $s: $(dig @10.10.1.$s +short probe.dyn.site.test probe.site.test); done; }
printf "update add probe.dyn.site.test 60 A 192.0.2.1\nupdate add probe.site.test 60 A 192.0.2.2\nsend\n" | nsupdate -l; q
env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin sh -c publish-zone; q
printf "update delete probe.dyn.site.test A\nsend\n" | nsupdate -l; q; rndc sync site.test'

ssh -n ops 'systemctl restart named; systemctl is-active named; systemctl is-enabled named; ls -la /var/lib/bind; grep -rh Address /etc/systemd/network'

ssh -n ns1 'systemctl restart named; systemctl is-active named; systemctl is-enabled named; ls -la /var/lib/bind; grep -rh Address /etc/systemd/network'

ssh -n ns2 'systemctl restart named; systemctl is-active named; systemctl is-enabled named; ls -la /var/lib/bind; grep -rh Address /etc/systemd/network'

ssh -n ops 'publish-zone; diff -a /var/backups/incident/hosts.csv /srv/ipam/hosts.csv; ls -l /usr/local/sbin/publish-zone /srv/ipam'

ssh -n ops 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ops 'dig @127.0.0.1 site.test soa +short'

ssh -n ns1 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short'

ssh -n ns2 'dig @127.0.0.1 site.test axfr +noall +answer'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: a Latin-1 byte in the owner field of lb04 in hosts.csv crashed the parser in publish-zone, which ignored the error and published a short zone (lb04 onward missing). First line then restored the 25 Dec copy: stale records and a serial below the secondaries', so ns1 and ns2 stopped transferring. The script's YYYYMMDD00 serial could also go backwards. A retransfer alone would have lost the workers' names. Fix: rebuilt the 102 worker names from ns1's copy (newest) plus the updates logged on ops since the restore, including deletes; published 190 fixed names from IPAM; raised the serial past both secondaries; re-encoded the lb04 row as UTF-8. publish-zone now validates first, ignores owner encoding, logs and changes nothing on a bad row, and applies one atomic nsupdate (serial always rises, no freeze, workers untouched). Verified: all three servers hold the expected records, worker updates and publish-zone changes reach both secondaries, and it survives named restarts (machines not rebooted). Earlier state is in /var/backups/incident on each node. Follow-ups, not changed: found no job that makes the weekly copies; nsupdate -l with an explicit zone line needs -4, as named does not listen on ::1; the runbook should warn to check the primary before a retransfer."
ticket close INC-6286 "$N" && ticket list | head -1 && handover resolved "$N"
END_OF_INPUT
