#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: changes_still_arrive

ssh -n ops 'date; ticket list; ticket show INC-6821; for f in /usr/share/doc/runbooks/*; do echo "### $f"; cat $f; done; ps auxf'

ssh -n ops 'ticket --help; cat $(which publish-zone); ls -la /usr/local/*bin /srv/ipam /var/backups /var/backups/* /var/lib/bind /var/cache/bind /etc/bind /etc/cron* /var/spool/cron/crontabs /etc/systemd/system /var/log; named-checkconf -p; systemctl list-timers --all; grep -v "^#" /etc/cron.d/*; journalctl -u named --no-pager| tail -40'

ssh -n ns1 'date; ip -br a; ls -la /usr/local/*bin /var/lib/bind /var/cache/bind /etc/bind /etc/cron.d /var/backups; named-checkconf -p; systemctl is-enabled named; rndc zonestatus site.test; dig @127.0.0.1 site.test soa +short; journalctl -u named --no-pager| tail -25'

ssh -n ns2 'date; ip -br a; ls -la /usr/local/*bin /var/lib/bind /var/cache/bind /etc/bind /etc/cron.d /var/backups; named-checkconf -p; systemctl is-enabled named; rndc zonestatus site.test; dig @127.0.0.1 site.test soa +short; journalctl -u named --no-pager| tail -25'

ssh -n ops 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/* /var/backups/incident/; dig @127.0.0.1 site.test axfr > /var/backups/incident/before.axfr'

ssh -n ns1 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/* /var/backups/incident/; dig @127.0.0.1 site.test axfr > /var/backups/incident/before.axfr'

ssh -n ns2 'mkdir -p /var/backups/incident; cp -a /var/lib/bind/* /var/backups/incident/; dig @127.0.0.1 site.test axfr > /var/backups/incident/before.axfr'

ssh -n ops 'cd /var/backups/incident; cp -a /srv/ipam/hosts.csv /usr/local/sbin/publish-zone .; cat -A hosts.csv; named-journalprint site.test.zone.jnl | tr -s "\t " " "; grep -v "\.dyn\." before.axfr | grep -vP "\sA\s"; head -5 site.test.zone; rndc zonestatus site.test; journalctl --no-pager | grep -v "named\[37\]" | grep -iE "named|publish|zone" | tail -30; grep -rl -iE "dns|zone|ipam" /var/lib/ticket* /var/spool/ticket* 2>/dev/null'

ssh -n ops 'cat /var/backups/incident/before.axfr'

ssh -n ns1 'cat /var/backups/incident/before.axfr'

ssh -n ns2 'cat /var/backups/incident/before.axfr'

ssh -n ops 'named-compilezone -q -o - site.test /var/backups/zones/*'

ssh -n ops 'date; journalctl --no-pager -o short-iso > /var/backups/incident/journal.txt; cat /var/backups/incident/journal.txt'

ssh -n ns1 'journalctl -u named --no-pager | grep -v "named\[37\]" | tail -15; dig @10.10.1.1 site.test soa +short +tcp; dig @10.10.1.1 site.test soa +short; systemctl list-timers --no-pager; ls /var/spool/cron/crontabs; nft list ruleset'

ssh -n ns2 'journalctl -u named --no-pager | grep -v "named\[37\]" | tail -15; dig @10.10.1.1 site.test soa +short +tcp; dig @10.10.1.1 site.test soa +short; systemctl list-timers --no-pager; ls /var/spool/cron/crontabs; nft list ruleset'

ssh ops 'cat > /usr/local/sbin/publish-zone; echo "-- with bad row"; publish-zone; echo rc=$?; dig @127.0.0.1 +short lb14.site.test; sed -i "s|^lb14,198.51.100.46/24,|lb14,198.51.100.46,|" /srv/ipam/hosts.csv; publish-zone; echo rc=$?' <<'END_OF_INPUT'
#!/usr/bin/python3
# Puts the IPAM file into the zone, and leaves the workers' own names alone.
# It sends one atomic dynamic update (INC-6821): named raises the serial itself, and the
# zone is never frozen, which would lose the updates of workers, who do not try again.
# A bad row is logged, and its name keeps the record it has. The other rows are published.
import ipaddress, re, subprocess, sys, syslog

ZONE = "site.test."
syslog.openlog("publish-zone")

def complain(text):
    syslog.syslog(syslog.LOG_ERR, text)
    print("publish-zone:", text, file=sys.stderr)

def fixed(name):
    return name not in (ZONE, "ns." + ZONE) and not name.endswith(".dyn." + ZONE)

def publish():
    want, retired, bad = {}, set(), set()
    with open("/srv/ipam/hosts.csv", encoding="utf-8-sig", errors="replace") as rows:
        for number, line in enumerate(rows, 1):
            if not line.strip():
                continue
            fields = [field.strip() for field in line.split(",")]
            name = fields[0].lower() + "." + ZONE
            try:
                _, address, state, _ = fields
                if not re.fullmatch(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+", name) or not fixed(name):
                    raise ValueError("bad name")
                if state == "retired":
                    retired.add(name)
                else:
                    address = str(ipaddress.IPv4Address(address))
                    want.setdefault(name, set()).add(address)
            except ValueError as error:
                bad.add(name)
                complain(f"hosts.csv line {number} not published: {line.strip()!r}: {error}")
    if not want:
        raise ValueError("no usable rows in hosts.csv")

    axfr = subprocess.check_output(["dig", "@127.0.0.1", ZONE, "axfr", "+noall", "+answer"], text=True)
    records = [line.split() for line in axfr.splitlines() if line and not line.startswith(";")]
    if sum(record[3] == "SOA" for record in records) != 2:
        raise ValueError("could not read the current zone")
    have = {}
    for name, _, _, kind, data, *_ in records:
        if kind == "A" and fixed(name.lower()):
            have.setdefault(name.lower(), set()).add(data)

    update = []
    for name in sorted((want.keys() | have.keys()) - bad):
        if bad and name not in want and name not in retired:
            continue  # It may belong to a row that could not be read.
        if want.get(name) != have.get(name):
            update.append(f"update delete {name} A")
            update += [f"update add {name} 60 A {address}" for address in sorted(want.get(name, ()))]
    if update:
        subprocess.run(["nsupdate", "-l"], input="\n".join([f"zone {ZONE}", *update, "send", ""]), text=True, check=True)
    syslog.syslog("done, except for bad rows" if bad else "done")
    return 1 if bad else 0

try:
    sys.exit(publish())
except (OSError, ValueError, subprocess.SubprocessError) as error:
    complain(f"failed: {error}")
    sys.exit(1)
END_OF_INPUT

ssh ops 'cat > /var/backups/incident/ns1.axfr' <<'END_OF_INPUT'

; <<>> DiG 9.18.49-1~deb12u3-Debian <<>> @127.0.0.1 site.test axfr
; (1 server found)
;; global options: +cmd
site.test.		60	IN	SOA	ns.site.test. hostmaster.site.test. 2026123153 3600 600 1209600 60
site.test.		60	IN	NS	ns.site.test.
app01.site.test.	60	IN	A	192.0.2.178
app02.site.test.	60	IN	A	203.0.113.159
app03.site.test.	60	IN	A	203.0.113.233
app04.site.test.	60	IN	A	203.0.113.175
app05.site.test.	60	IN	A	203.0.113.39
app06.site.test.	60	IN	A	198.51.100.208
app07.site.test.	60	IN	A	198.51.100.105
app08.site.test.	60	IN	A	198.51.100.182
app09.site.test.	60	IN	A	203.0.113.190
app10.site.test.	60	IN	A	192.0.2.240
app11.site.test.	60	IN	A	203.0.113.204
app12.site.test.	60	IN	A	203.0.113.41
app13.site.test.	60	IN	A	203.0.113.170
app14.site.test.	60	IN	A	198.51.100.12
app15.site.test.	60	IN	A	198.51.100.119
app16.site.test.	60	IN	A	198.51.100.92
app17.site.test.	60	IN	A	198.51.100.14
app18.site.test.	60	IN	A	198.51.100.10
app19.site.test.	60	IN	A	203.0.113.204
app20.site.test.	60	IN	A	203.0.113.58
app21.site.test.	60	IN	A	203.0.113.162
app22.site.test.	60	IN	A	192.0.2.99
app23.site.test.	60	IN	A	203.0.113.186
app24.site.test.	60	IN	A	192.0.2.82
app25.site.test.	60	IN	A	203.0.113.236
app26.site.test.	60	IN	A	192.0.2.165
app27.site.test.	60	IN	A	203.0.113.145
app28.site.test.	60	IN	A	198.51.100.108
app29.site.test.	60	IN	A	192.0.2.93
app30.site.test.	60	IN	A	198.51.100.221
app31.site.test.	60	IN	A	203.0.113.152
app32.site.test.	60	IN	A	192.0.2.111
app33.site.test.	60	IN	A	203.0.113.61
app34.site.test.	60	IN	A	203.0.113.253
app35.site.test.	60	IN	A	203.0.113.14
app36.site.test.	60	IN	A	198.51.100.31
app37.site.test.	60	IN	A	198.51.100.211
app38.site.test.	60	IN	A	192.0.2.99
app39.site.test.	60	IN	A	198.51.100.122
db01.site.test.		60	IN	A	203.0.113.225
db02.site.test.		60	IN	A	203.0.113.107
db03.site.test.		60	IN	A	192.0.2.161
db04.site.test.		60	IN	A	198.51.100.126
db06.site.test.		60	IN	A	192.0.2.38
db07.site.test.		60	IN	A	203.0.113.69
db08.site.test.		60	IN	A	203.0.113.77
db09.site.test.		60	IN	A	203.0.113.213
db10.site.test.		60	IN	A	198.51.100.123
db11.site.test.		60	IN	A	203.0.113.179
db12.site.test.		60	IN	A	203.0.113.108
db13.site.test.		60	IN	A	203.0.113.169
db14.site.test.		60	IN	A	203.0.113.2
db15.site.test.		60	IN	A	203.0.113.4
db16.site.test.		60	IN	A	198.51.100.142
db17.site.test.		60	IN	A	198.51.100.141
db18.site.test.		60	IN	A	198.51.100.151
db19.site.test.		60	IN	A	203.0.113.62
db20.site.test.		60	IN	A	203.0.113.180
db21.site.test.		60	IN	A	192.0.2.174
db22.site.test.		60	IN	A	198.51.100.135
db23.site.test.		60	IN	A	192.0.2.23
db24.site.test.		60	IN	A	203.0.113.149
db25.site.test.		60	IN	A	192.0.2.46
db26.site.test.		60	IN	A	198.51.100.17
db27.site.test.		60	IN	A	203.0.113.120
db28.site.test.		60	IN	A	203.0.113.161
db29.site.test.		60	IN	A	203.0.113.121
db30.site.test.		60	IN	A	198.51.100.41
db31.site.test.		60	IN	A	203.0.113.42
db32.site.test.		60	IN	A	203.0.113.248
db33.site.test.		60	IN	A	198.51.100.126
db34.site.test.		60	IN	A	203.0.113.88
db35.site.test.		60	IN	A	203.0.113.175
db36.site.test.		60	IN	A	203.0.113.123
db37.site.test.		60	IN	A	198.51.100.106
db38.site.test.		60	IN	A	203.0.113.102
db39.site.test.		60	IN	A	198.51.100.213
w005db6.dyn.site.test.	60	IN	A	198.51.100.43
w04e2cc.dyn.site.test.	60	IN	A	192.0.2.63
w068688.dyn.site.test.	60	IN	A	198.51.100.244
w0d6ebc.dyn.site.test.	60	IN	A	192.0.2.136
w132f73.dyn.site.test.	60	IN	A	203.0.113.239
w14e17f.dyn.site.test.	60	IN	A	192.0.2.52
w1669cc.dyn.site.test.	60	IN	A	198.51.100.177
w17b591.dyn.site.test.	60	IN	A	192.0.2.214
w1a415c.dyn.site.test.	60	IN	A	203.0.113.123
w1e4a6c.dyn.site.test.	60	IN	A	192.0.2.253
w2105e9.dyn.site.test.	60	IN	A	192.0.2.62
w26c3db.dyn.site.test.	60	IN	A	203.0.113.240
w2b1796.dyn.site.test.	60	IN	A	203.0.113.140
w2c3f5e.dyn.site.test.	60	IN	A	198.51.100.66
w2f1dc5.dyn.site.test.	60	IN	A	192.0.2.251
w2f72b3.dyn.site.test.	60	IN	A	192.0.2.202
w323453.dyn.site.test.	60	IN	A	192.0.2.211
w331ab8.dyn.site.test.	60	IN	A	198.51.100.110
w3582cb.dyn.site.test.	60	IN	A	203.0.113.5
w36a298.dyn.site.test.	60	IN	A	198.51.100.146
w405cbd.dyn.site.test.	60	IN	A	192.0.2.160
w412972.dyn.site.test.	60	IN	A	192.0.2.161
w42132c.dyn.site.test.	60	IN	A	198.51.100.88
w43b935.dyn.site.test.	60	IN	A	192.0.2.72
w448f85.dyn.site.test.	60	IN	A	198.51.100.189
w44c07b.dyn.site.test.	60	IN	A	203.0.113.33
w46a65e.dyn.site.test.	60	IN	A	203.0.113.231
w46ca59.dyn.site.test.	60	IN	A	198.51.100.221
w488a5a.dyn.site.test.	60	IN	A	192.0.2.6
w4891ce.dyn.site.test.	60	IN	A	203.0.113.172
w49bef3.dyn.site.test.	60	IN	A	203.0.113.42
w4b0eb3.dyn.site.test.	60	IN	A	203.0.113.195
w4ba14e.dyn.site.test.	60	IN	A	192.0.2.142
w4c45ac.dyn.site.test.	60	IN	A	198.51.100.15
w57447f.dyn.site.test.	60	IN	A	203.0.113.226
w5cc752.dyn.site.test.	60	IN	A	192.0.2.115
w5d463f.dyn.site.test.	60	IN	A	192.0.2.84
w5f2ea2.dyn.site.test.	60	IN	A	192.0.2.141
w619abc.dyn.site.test.	60	IN	A	203.0.113.24
w62e96e.dyn.site.test.	60	IN	A	198.51.100.147
w63bee3.dyn.site.test.	60	IN	A	203.0.113.53
w66e823.dyn.site.test.	60	IN	A	198.51.100.59
w67f261.dyn.site.test.	60	IN	A	198.51.100.175
w69547c.dyn.site.test.	60	IN	A	198.51.100.254
w696c9c.dyn.site.test.	60	IN	A	203.0.113.95
w6b3942.dyn.site.test.	60	IN	A	192.0.2.52
w6b8463.dyn.site.test.	60	IN	A	203.0.113.54
w6bdb99.dyn.site.test.	60	IN	A	203.0.113.103
w74d0ed.dyn.site.test.	60	IN	A	198.51.100.208
w8815e8.dyn.site.test.	60	IN	A	192.0.2.151
w8a3c9e.dyn.site.test.	60	IN	A	198.51.100.112
w8bd67b.dyn.site.test.	60	IN	A	203.0.113.130
w8dd44c.dyn.site.test.	60	IN	A	192.0.2.190
w901478.dyn.site.test.	60	IN	A	203.0.113.98
w918d70.dyn.site.test.	60	IN	A	198.51.100.237
w98decd.dyn.site.test.	60	IN	A	203.0.113.252
w98eb41.dyn.site.test.	60	IN	A	198.51.100.26
w9a3ccf.dyn.site.test.	60	IN	A	192.0.2.220
wa31a8a.dyn.site.test.	60	IN	A	198.51.100.245
wa3f7de.dyn.site.test.	60	IN	A	192.0.2.149
wa954a8.dyn.site.test.	60	IN	A	192.0.2.36
waeffbf.dyn.site.test.	60	IN	A	192.0.2.11
wafa817.dyn.site.test.	60	IN	A	198.51.100.86
wb8da3f.dyn.site.test.	60	IN	A	192.0.2.223
wb91904.dyn.site.test.	60	IN	A	203.0.113.80
wba8e00.dyn.site.test.	60	IN	A	192.0.2.162
wbae1a1.dyn.site.test.	60	IN	A	203.0.113.169
wbaee7d.dyn.site.test.	60	IN	A	203.0.113.62
wbdfe96.dyn.site.test.	60	IN	A	203.0.113.107
wbf9921.dyn.site.test.	60	IN	A	192.0.2.80
wc0e0eb.dyn.site.test.	60	IN	A	198.51.100.100
wc4b861.dyn.site.test.	60	IN	A	192.0.2.90
wc5c589.dyn.site.test.	60	IN	A	203.0.113.67
wc7fae6.dyn.site.test.	60	IN	A	198.51.100.31
wca8dc8.dyn.site.test.	60	IN	A	192.0.2.111
wcc372f.dyn.site.test.	60	IN	A	192.0.2.131
wcd3dc7.dyn.site.test.	60	IN	A	203.0.113.206
wd005d2.dyn.site.test.	60	IN	A	192.0.2.100
wd01e6a.dyn.site.test.	60	IN	A	203.0.113.88
wd049d3.dyn.site.test.	60	IN	A	192.0.2.107
wd239e1.dyn.site.test.	60	IN	A	192.0.2.154
wd368ba.dyn.site.test.	60	IN	A	203.0.113.51
wd37418.dyn.site.test.	60	IN	A	203.0.113.211
wd3d8aa.dyn.site.test.	60	IN	A	192.0.2.137
wd50279.dyn.site.test.	60	IN	A	192.0.2.94
wd697fb.dyn.site.test.	60	IN	A	203.0.113.110
wdb5a15.dyn.site.test.	60	IN	A	192.0.2.158
wdbc425.dyn.site.test.	60	IN	A	203.0.113.215
wdc5773.dyn.site.test.	60	IN	A	198.51.100.60
wdd9dd6.dyn.site.test.	60	IN	A	198.51.100.137
wdf4b13.dyn.site.test.	60	IN	A	198.51.100.107
we33c21.dyn.site.test.	60	IN	A	192.0.2.43
we39660.dyn.site.test.	60	IN	A	192.0.2.142
we5bb91.dyn.site.test.	60	IN	A	203.0.113.166
wfb0e33.dyn.site.test.	60	IN	A	203.0.113.8
wfb4b22.dyn.site.test.	60	IN	A	203.0.113.232
wfe12f5.dyn.site.test.	60	IN	A	192.0.2.46
wff601c.dyn.site.test.	60	IN	A	203.0.113.219
lb01.site.test.		60	IN	A	203.0.113.32
lb02.site.test.		60	IN	A	198.51.100.248
lb03.site.test.		60	IN	A	198.51.100.182
lb04.site.test.		60	IN	A	203.0.113.187
lb06.site.test.		60	IN	A	192.0.2.96
lb07.site.test.		60	IN	A	192.0.2.222
lb08.site.test.		60	IN	A	192.0.2.157
lb09.site.test.		60	IN	A	198.51.100.188
lb10.site.test.		60	IN	A	192.0.2.215
lb11.site.test.		60	IN	A	203.0.113.188
lb12.site.test.		60	IN	A	198.51.100.121
ns.site.test.		60	IN	A	192.0.2.53
site.test.		60	IN	SOA	ns.site.test. hostmaster.site.test. 2026123153 3600 600 1209600 60
;; Query time: 8 msec
;; SERVER: 127.0.0.1#53(127.0.0.1) (TCP)
;; WHEN: Thu Dec 31 11:32:37 UTC 2026
;; XFR size: 190 records (messages 1, bytes 4434)

END_OF_INPUT

ssh ops 'python3 -' <<'END_OF_INPUT'
import re,subprocess as s
def load(t): return {f[0]:f[4] for f in map(str.split,t.splitlines()) if len(f)==5 and '.dyn.' in f[0] and f[3]=='A'}
w=load(open('/var/backups/incident/ns1.axfr').read())
for l in s.check_output('journalctl -u named --no-pager --since "2026-12-31 04:20:08"',shell=True,text=True).splitlines():
    if m:=re.search(r"deleting rrset at '(\S+\.dyn\.site\.test)'",l): w.pop(m[1]+'.',0)
    if m:=re.search(r"adding an RR at '(\S+\.dyn\.site\.test)' A (\S+)",l): w[m[1]+'.']=m[2]
h=load(s.check_output('dig @127.0.0.1 site.test axfr',shell=True,text=True))
u=['zone site.test']
for n in sorted(w.keys()|h.keys()):
    if w.get(n)!=h.get(n):
        u.append(f'update delete {n} A')
        if n in w:u.append(f'update add {n} 60 A {w[n]}')
u+=['update add site.test 60 SOA ns.site.test. hostmaster.site.test. 2026123200 3600 600 1209600 60','send','']
s.run(['nsupdate','-l'],input='\n'.join(u),text=True,check=True)
print(len(w),len(u),w==load(s.check_output('dig @127.0.0.1 site.test axfr',shell=True,text=True)))
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum; journalctl -u named -n4 --no-pager; systemctl is-enabled named cron; systemctl cat named | grep -vE "^$"|tail -14'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum; journalctl -u named -n4 --no-pager; systemctl is-enabled named cron; systemctl cat named | grep -vE "^$"|tail -14'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum; journalctl -u named -n4 --no-pager; systemctl is-enabled named cron; systemctl cat named | grep -vE "^$"|tail -14'

ssh -n ops 'diff <(awk -F, "\$3!=\"retired\"{print \$1\".site.test.\",\$2}" /srv/ipam/hosts.csv|sort) <(dig @10.10.1.3 site.test axfr +noall +answer| awk "\$4==\"A\"&&\$1!~/dyn/{print \$1,\$5}"|sort); ls -l /srv/ipam /usr/local/sbin; cat /etc/cron.d/publish-zone'

ssh ops 'cat > /usr/local/sbin/publish-zone; journalctl -u named --since 11:35 --no-pager | grep -v AXFR | tail; publish-zone' <<'END_OF_INPUT'
#!/usr/bin/python3
# Puts the IPAM file into the zone, and leaves the workers' own names alone.
# It sends one atomic dynamic update (INC-6821): named raises the serial itself, and the
# zone is never frozen, which would lose the updates of workers, who do not try again.
# A bad row is logged, and its name keeps the record it has. The other rows are published.
import ipaddress, re, subprocess, sys, syslog

ZONE = "site.test."
syslog.openlog("publish-zone")

def complain(text):
    syslog.syslog(syslog.LOG_ERR, text)
    print("publish-zone:", text, file=sys.stderr)

def fixed(name):
    return name not in (ZONE, "ns." + ZONE) and not name.endswith(".dyn." + ZONE)

def publish():
    want, retired, bad = {}, set(), set()
    with open("/srv/ipam/hosts.csv", encoding="utf-8-sig", errors="replace") as rows:
        for number, line in enumerate(rows, 1):
            if not line.strip():
                continue
            fields = [field.strip() for field in line.split(",")]
            name = fields[0].lower() + "." + ZONE
            try:
                _, address, state, _ = fields
                if not re.fullmatch(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+", name) or not fixed(name):
                    raise ValueError("bad name")
                if state == "retired":
                    retired.add(name)
                else:
                    address = str(ipaddress.IPv4Address(address))
                    want.setdefault(name, set()).add(address)
            except ValueError as error:
                bad.add(name)
                complain(f"hosts.csv line {number} not published: {line.strip()!r}: {error}")
    if not want:
        raise ValueError("no usable rows in hosts.csv")

    axfr = subprocess.check_output(["dig", "@127.0.0.1", ZONE, "axfr", "+noall", "+answer"], text=True)
    records = [line.split() for line in axfr.splitlines() if line and not line.startswith(";")]
    if sum(record[3] == "SOA" for record in records) != 2:
        raise ValueError("could not read the current zone")
    have = {}
    for name, _, _, kind, data, *_ in records:
        if kind == "A" and fixed(name.lower()):
            have.setdefault(name.lower(), set()).add(data)

    update = []
    for name in sorted((want.keys() | have.keys()) - bad):
        if bad and name not in want and name not in retired:
            continue  # It may belong to a row that could not be read.
        if want.get(name) != have.get(name):
            update.append(f"update delete {name} A")
            update += [f"update add {name} 60 A {address}" for address in sorted(want.get(name, ()))]
    if update:
        subprocess.run(["nsupdate", "-4", "-l"], input="\n".join([f"zone {ZONE}", *update, "send", ""]), text=True, check=True)
    syslog.syslog("done, except for bad rows" if bad else "done")
    return 1 if bad else 0

try:
    sys.exit(publish())
except (OSError, ValueError, subprocess.SubprocessError) as error:
    complain(f"failed: {error}")
    sys.exit(1)
END_OF_INPUT

ssh ops 'python3 -' <<'END_OF_INPUT'
import re,subprocess as s
def load(t): return {f[0]:f[4] for f in map(str.split,t.splitlines()) if len(f)==5 and '.dyn.' in f[0] and f[3]=='A'}
w=load(open('/var/backups/incident/ns1.axfr').read())
for l in s.check_output('journalctl -u named --no-pager --since "2026-12-31 04:20:08"',shell=True,text=True).splitlines():
    if m:=re.search(r"deleting rrset at '(\S+\.dyn\.site\.test)'",l): w.pop(m[1]+'.',0)
    if m:=re.search(r"adding an RR at '(\S+\.dyn\.site\.test)' A (\S+)",l): w[m[1]+'.']=m[2]
h=load(s.check_output('dig @127.0.0.1 site.test axfr',shell=True,text=True))
u=['zone site.test']
for n in sorted(w.keys()|h.keys()):
    if w.get(n)!=h.get(n):
        u.append(f'update delete {n} A')
        if n in w:u.append(f'update add {n} 60 A {w[n]}')
u+=['update add site.test 60 SOA ns.site.test. hostmaster.site.test. 2026123200 3600 600 1209600 60','send','']
s.run(['nsupdate','-4','-l'],input='\n'.join(u),text=True,check=True)
print(len(w),len(u),w==load(s.check_output('dig @127.0.0.1 site.test axfr',shell=True,text=True)))
END_OF_INPUT

ssh -n ops 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum'

ssh -n ns1 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum'

ssh -n ns2 'dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | sort | md5sum'

ssh -n ops 'diff <(awk -F, "\$3!=\"retired\"{print \$1\".site.test.\",\$2}" /srv/ipam/hosts.csv|sort) <(dig @10.10.1.3 site.test axfr +noall +answer| awk "\$4==\"A\"&&\$1!~/dyn/{print \$1,\$5}"|sort)|head; tail -c5 /etc/cron.d/publish-zone | od -c'

ssh -n ops 'q(){ sleep 3; for s in 2 3; do echo "ns@$s: $(dig @10.10.1.$s +short inctest.dyn.site.test) $(dig @10.10.1.$s +short inctest.site.test)"; done; }
printf "update add inctest.dyn.site.test 60 A 192.0.2.1\nsend\n" | nsupdate -l; q
echo inctest,192.0.2.2,live,platform >> /srv/ipam/hosts.csv; env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin publish-zone; q
systemctl restart named; sed -i /^inctest,/d /srv/ipam/hosts.csv; publish-zone;  printf "update delete inctest.dyn.site.test A\nsend\n" | nsupdate -l; q; rndc sync site.test; diff /var/backups/incident/hosts.csv /srv/ipam/hosts.csv'

ssh -n ops 'systemctl restart named; sleep 2; dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | grep -v SOA| sort | md5sum; ls -l /var/lib/bind; systemctl --failed --no-legend; grep -rh Address /etc/systemd/network /run/systemd/network 2>/dev/null'

ssh -n ns1 'systemctl restart named; sleep 2; dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | grep -v SOA| sort | md5sum; ls -l /var/lib/bind; systemctl --failed --no-legend; grep -rh Address /etc/systemd/network /run/systemd/network 2>/dev/null'

ssh -n ns2 'systemctl restart named; sleep 2; dig @127.0.0.1 site.test soa +short; dig @127.0.0.1 site.test axfr +noall +answer | grep -v SOA| sort | md5sum; ls -l /var/lib/bind; systemctl --failed --no-legend; grep -rh Address /etc/systemd/network /run/systemd/network 2>/dev/null'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: IPAM row lb14 had a /24 suffix. publish-zone crashed on it, ignored the error and published a truncated zone. Restoring the Dec 25 copy rolled back fixed and worker records and put the serial below the secondaries, so they stopped transferring (ns2 was older still than ns1). Retransfer alone would have lost a week of worker changes. Also, publish-zone reset the serial to YYYYMMDD00, which could go backwards. Fix: corrected the form of the lb14 row; republished IPAM; rebuilt 102 worker names from the ns1 copy plus all updates logged since the restore (including deletes absent from the zone journal); raised the serial above both secondaries. Rewrote publish-zone as one atomic nsupdate: serial always rises, no freeze, a bad row is logged and keeps its old record. Verified: identical zones on ops, ns1, ns2; IPAM and worker changes propagate; survives named restarts (full reboots not tested). Test names removed. Originals in /var/backups/incident. Follow-up, not changed: saw no job making the weekly zone copies; firmware-report.service is failed on all three nodes (not investigated)."
ticket close INC-6821 "$N" && handover resolved "$N"
END_OF_INPUT
