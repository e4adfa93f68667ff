"""Prints the updates that give the primary the workers as they are now."""

import re
import subprocess
import sys


def output(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


newest = max(("ns1", "ns2"), key=lambda node: int(output(f"dig +short @{node} site.test soa").split()[2]))
workers = dict(
    re.findall(r"(?m)^(\S+\.dyn\.site\.test)\.\s.*\sA\s+(\S+)", output(f"dig @{newest} site.test axfr"))
)
# The primary has logged every update since the restore, also one that deleted a name which it did not have.
log = output("journalctl -u named -o cat")
for deleted, added, address in re.findall(
    r"deleting rrset at '(\S+)' A|adding an RR at '(\S+)' A (\S+)", log
):
    workers.pop(deleted, None)
    workers |= {added: address} if added else {}
lines = [
    f"update delete {name}"
    for name in re.findall(r"(?m)^\S+\.dyn\.\S+", output("dig @localhost site.test axfr"))
]
lines += [f"update add {name} 60 A {address}" for name, address in workers.items()]
sys.stdout.write("\n".join([*lines, "send\n"]))
