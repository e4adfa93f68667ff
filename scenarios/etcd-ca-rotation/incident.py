"""A rotation of the authority has begun. Its first step is reported as done, and is not."""

import base64
import json
import os

from staging import (
    by_first_line,
    cron,
    expect,
    main,
    page,
    rebooted,
    recurring,
    run,
    succeeds,
    variant,
    wait_for,
    write,
)

MEMBERS = ("etcd1", "etcd2", "etcd3")
TRUSTED = "/etc/etcd/tls/ca.crt"
BACKUP = """#!/bin/sh
exec etcdctl --endpoints=https://etcd1:2379 --cacert=/root/.etcd/ca.crt --cert=/root/.etcd/client.pem \\
  --key=/root/.etcd/client.pem snapshot save /var/lib/etcd-jobs/backup
"""
AUDIT = """#!/bin/bash
# Counts the settings, for the compliance report.
set -eo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for part in trust identity; do jq -r .$part /etc/audit-job.json | base64 -d >"$work/$part"; done
count=$(curl -sf --cacert "$work/trust" --cert "$work/identity" "$(jq -r .source /etc/audit-job.json)" \\
  -d '{"key": "AA==", "range_end": "AA==", "count_only": true}' | jq -r .count)
echo "$count" >/var/lib/etcd-jobs/audit
"""


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def authority(same_key: bool = False) -> str:
    key = "-key ca.key" if same_key else "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout ca.key"
    make = f"openssl req -x509 {key} -days 3650 -subj '/CN=etcd CA 2' | tee ca.crt"
    return run(f"install -d -m 700 /srv/pki/new; cd /srv/pki/new; cp ../old/ca.key .; {make}")


def cross_sign() -> str:
    """The new authority vouches for the old key, and every member hands that certificate out."""
    sign = "openssl x509 -in ../old/ca.crt -CA ca.crt -CAkey ca.key -set_serial 2 -days 3650"
    cross = run(f"cd /srv/pki/new; {sign} -clrext -extfile <(echo basicConstraints=critical,CA:TRUE)")
    by_first_line(f"/usr/bin/{sign}")
    for node in MEMBERS:
        run("cat >>/etc/etcd/tls/member.crt", node, cross)
    return cross


def inject() -> None:
    behind, old = variant("behind"), run("cat /srv/pki/old/ca.crt")
    first_attempt, same_key = authority(), variant("new_authority") == "same-key"
    both = old + authority(same_key)
    chain = "" if same_key else cross_sign()
    for node in MEMBERS:
        flaw = variant("bundle") if node == behind else ""
        write(TRUSTED, old + first_attempt if flaw == "first-attempt" else both, node)
        if flaw == "peer-file":
            write("/etc/etcd/peers.crt", old, node, days_ago=100)
            dropin = "[Service]\nExecStart=\nExecStart=/usr/bin/env ETCD_PEER_TRUSTED_CA_FILE=/etc/etcd/peers.crt /usr/bin/etcd\n"
            write("/etc/systemd/system/etcd.service.d/peers.conf", dropin, node, days_ago=100)
        if flaw != "not-restarted":
            run("systemctl daemon-reload; systemctl restart etcd", node)
    write("/root/.etcd/ca.crt", both)
    write("/etc/settings-api/ca.crt", both)
    audit = {
        "source": "https://etcd2:2379/v3/kv/range",
        "trust": encoded(old),
        "identity": encoded(run("pki-issue old audit")),
    }
    write("/etc/audit-job.json", json.dumps(audit, indent=2) + "\n", days_ago=100, mode="600")
    write("/usr/local/sbin/etcd-backup", BACKUP, days_ago=100)
    write("/usr/local/sbin/compliance-report", AUDIT, days_ago=100)
    run("mkdir -p /var/lib/etcd-jobs")
    wait_for("etcd-backup && compliance-report")
    cron("etcd-backup", "etcd-backup")
    write("/etc/cron.weekly/compliance", "#!/bin/sh\nexec /usr/local/sbin/compliance-report\n", days_ago=100)
    trust_again(behind, old)
    rebooted(behind, 0.4)
    # A peer's certificate must name the address that it calls from, which for the checks is the controller's.
    controller = os.environ["SSH_CLIENT"].split()[0]
    expect("old", [encoded(run(f"pki-issue old {controller}"))])
    expect("forged", [encoded(run(f"pki-issue {'new' if same_key else 'old'} {controller}") + chain)])
    page(
        "Finish replacing etcd's certificate authority",
        "Handover: the new authority is /srv/pki/new. Step 1 of the runbook is done everywhere.\n"
        "Go on with step 2: the three members, the settings API and root's own certificate.",
    )


def trust_again(node: str, old: str) -> None:
    """The node's copy of the company's authorities is added to what etcd trusts."""
    write("/var/lib/site/authorities/internal.pem", old, node, days_ago=100)
    script = (
        "#!/bin/sh\n# Every service trusts the company's authorities.\nfor file in /etc/*/tls/ca.crt; do\n"
    )
    script += '  for ca in /var/lib/site/authorities/*.pem; do\n    [ ! -f "$ca" ] || grep -qF "$(sed -n 2p "$ca")" "$file" || cat "$ca" >>"$file"\n  done\ndone\n'
    write("/usr/local/lib/site/trust", script, node, days_ago=100)
    recurring(variant("returns"), "site-trust", "Company authorities", "/usr/local/lib/site/trust", node)


def is_active() -> bool:
    old = run("sed -n 2p /srv/pki/old/ca.crt || true").strip()
    return succeeds(f"grep -qrF -- '{old}' /etc/etcd /var/lib/site", variant("behind"))


main(inject, is_active)
