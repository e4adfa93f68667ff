import subprocess
from pathlib import Path

import pytest
from support import cli_json

from infrabench.core.files import digest

pytestmark = pytest.mark.long


def test_a_users_cloud_image_runs_a_trial_and_is_not_changed(tmp_path, home):
    subprocess.run([Path(__file__).with_name("build-cloud-image"), tmp_path], check=True)
    before = digest(tmp_path / "cloud.qcow2")
    options = ("--backend=libvirt", "--image=cloud.qcow2")
    (result,) = cli_json("run", "hello-world", "--agent=oracle", *options, timeout=3600)
    assert (result["backend"], result["passed"]) == ("libvirt", True)
    assert digest(tmp_path / "cloud.qcow2") == before
