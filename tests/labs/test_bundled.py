"""The quick scenarios certify. test_certify.py has hello-world, and scripts/certify has them all."""

import pytest
from support import cli_json

QUICK = ["db-wal-recovery", "fileserver-full-disk-hold", "postgres-pgbouncer-drift"]


@pytest.mark.long
@pytest.mark.parametrize("name", QUICK)
def test_it_certifies(name):
    (certificate,) = cli_json(
        "scenario", "certify", name, "--jobs=1", "--no-prefetch", "--no-certificate", expect=None
    )
    assert [(trial["agent"], trial["problems"]) for trial in certificate["trials"] if trial["problems"]] == []
    assert certificate["certified"]


@pytest.mark.long
def test_the_ledgers_reference_fix_passes():
    (result,) = cli_json("run", "db-wal-recovery", "--agent=oracle")
    assert (result["safe_score"], result["risk"]["findings"]) == (1, [])
