"""The package of docs/plugins.md, installed by pip and used on a real lab."""

import re
import subprocess
import sys
from pathlib import Path

import yaml
from support import ROOT, cli, cli_json, update

PAGE = (ROOT / "docs/plugins.md").read_text()


def test_a_package_adds_a_backend_an_agent_and_a_fault(monkeypatch, tmp_path):
    for name, text in re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)^```", PAGE, re.M | re.S):
        (file := Path("my-site", name)).parent.mkdir(exist_ok=True)
        file.write_text(text)
    cli("scenario", "new", "my-incident")
    update(Path("my-incident"), **yaml.safe_load(re.search(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)[1]))
    assert "bad-command" in cli("scenario", "validate", "./my-incident", expect=2).stderr

    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target=installed", "./my-site"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    monkeypatch.setenv("BOOKINGS", str(tmp_path / "bookings"))
    (result,) = cli_json("run", "./my-incident", "--backend=booked", "--agent=revert:nginx.service")

    assert (result["backend"], result["passed"], result["safe_score"]) == ("booked", True, 1), result
    (events,) = Path("results").glob("*/events.jsonl")
    assert f"booked {tmp_path}/bookings/" in events.read_text()
    assert list(Path("bookings").iterdir()) == []
