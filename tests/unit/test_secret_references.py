"""`${secret.NAME}` gets a value that only its own lab knows."""

import pytest
from support import edit, update

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.scenario.options import TaskOptions
from infrabench.trial.loader import load, validate


@pytest.fixture
def labs(tmp_path_factory):
    return [LabSecrets(tmp_path_factory.mktemp("lab")) for _ in range(2)]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("slurm-puppet-config-drift", "jwt_key"),
        ("xrootd-token-key-mismatch", "secret"),
        ("postgres-pgbouncer-drift", "password"),
        ("postgres-point-in-time-restore", "password"),
    ],
)
def test_each_lab_has_its_own(labs, name, key):
    scenario = load(paths.SCENARIOS / name)
    first, second = (lab.fill(scenario).workload.params[key] for lab in labs)
    assert first != second
    assert first in labs[0].values()
    assert labs[0].fill(scenario).workload.params[key] == first


def test_a_variant_may_pick_the_secret(labs):
    scenario = load(
        paths.SCENARIOS / "shop", task_options=TaskOptions(problems=("revoked-credentials:pricing",))
    )
    (fault,) = labs[0].fill(scenario).faults
    assert fault.params["env"]["UNDO"].endswith(f"PASSWORD '{labs[0].get('postgresql_pricing')}'")


def test_two_dollars_are_the_literal_text(starter, labs):
    update(starter, workload={"client": "nginx", "with": {"note": "$${secret.a} $${secret:0:4}"}})
    assert labs[0].fill(validate(starter)).workload.params["note"].startswith("${secret.a} ")


@pytest.mark.parametrize("written", ["${secrets.key}", "${secret:key}", "${secret.a b}", "${Secret.key}"])
def test_a_mistyped_reference_does_not_become_the_password(starter, written):
    update(starter, stack={"roles": ["nginx"], "vars": {"password": written}})
    with pytest.raises(InputError, match=r"stack\.vars\.password: write a secret as"):
        validate(starter)


def test_a_reference_where_none_is_filled_in_is_refused(starter):
    edit(starter, "is down", "is ${secret.key}")
    with pytest.raises(InputError, match="title cannot hold a secret"):
        validate(starter)


def test_a_copied_log_is_masked_between_blocks_too(labs, tmp_path):
    padding = "x" * ((1 << 20) - 5)
    (tmp_path / "log").write_text(f"{padding}{labs[0].get('key')}!")
    labs[0].copy_masked(tmp_path / "log", tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == f"{padding}***!"
