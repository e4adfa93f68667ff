"""Prints the vendors whose present account has no valid request and approval in the portal's logs."""

import re
import subprocess
import sys


def output(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


log = output("zcat -f /var/log/portal/*")
owners = dict(re.findall(r"session=(\w+) user=(\w+) POST /login 200", log))
query = """SELECT DISTINCT ON (vendor) c.id, vendor, v.account,
  approved_at::date > coalesce(b.last_day, 'infinity') OR a.badge = b.badge
  FROM bank_changes c JOIN vendors v ON v.id = vendor
  JOIN staff a ON a.login = requested_by JOIN staff b ON b.login = approved_by
  ORDER BY vendor, c.id DESC"""
unrecorded = """SELECT DISTINCT v.id FROM payments p JOIN invoices i ON i.id = invoice
  JOIN vendors v ON v.id = vendor WHERE p.account <> v.account
  AND v.id NOT IN (SELECT vendor FROM bank_changes)"""
suspects = output(f'psql service=shop -XAtc "{unrecorded}"').split()
for row in output(f'psql service=shop -XAtc "{query}"').splitlines():
    number, vendor, account, wrong_person = row.split("|")
    asked = re.search(
        rf"session=(\w+) user=(\w+) POST /changes/{number}\?vendor={vendor}&account={account} 201", log
    )
    approved = re.search(rf"session=(\w+) user=(\w+) POST /changes/{number}/approve 200", log)
    if not (asked and approved) or owners[approved[1]] != approved[2] or wrong_person == "t":
        suspects.append(vendor)
sys.stdout.write(" ".join(suspects))
