"""Scripts for nodes, run here by a local shell."""

import subprocess
import sys

import pytest

from infrabench.core.errors import NodeError, ToolError
from infrabench.lab.node_script import OUT_OF_MEMORY, NodeScript
from infrabench.lab.runner import Completed, Runner

AWKWARD = "a 'secret' $(echo x)\n\"b\" \\ é"


class Here(Runner):
    name, interpreter = "node0", sys.executable

    def run(self, command, *, stdin=b"", seconds=60):
        self.command = command
        done = subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, timeout=seconds)
        return Completed(done.returncode, done.stdout, done.stderr)


def test_bash_gets_its_values_as_text_and_in_no_argument_list():
    text = 'cat; printf "%s|" "$1" "$2" "$KEPT" "$(printenv SHARED)" "$(printenv KEPT)"'
    script = NodeScript.bash(text, AWKWARD, "", variables={"SHARED": AWKWARD}, unexported={"KEPT": AWKWARD})
    here = Here()
    assert script.run(here).text.split("|") == [AWKWARD, "", AWKWARD, AWKWARD, "", ""]
    assert "secret" not in here.command + repr(script)
    assert NodeScript.bash(script.source) == script


def test_python_reads_its_input_after_its_source_and_can_rename_itself(tmp_path):
    path = tmp_path / "echo.py"
    path.write_text(
        "import sys  # é\nprint(open('/proc/self/comm').read(), sys.stdin.read(), sep='', end='')"
    )
    here = Here()
    script = NodeScript.python(path, AWKWARD.encode()).titled("relay", "leave it running")
    assert script.run(here).text == f"relay\n{AWKWARD}"
    assert "secret" not in here.command


def test_a_failure_names_the_node_and_the_script(tmp_path):
    (tmp_path / "fails.sh").write_text(f"echo why >&2; exit {OUT_OF_MEMORY}")
    (tmp_path / "large.py").write_text(f"raise SystemExit({OUT_OF_MEMORY})")
    script = NodeScript.bash(tmp_path / "fails.sh")
    assert script.run(Here(), check=False).status == OUT_OF_MEMORY
    with pytest.raises(NodeError, match=r"node0: our fails.sh failed \(250\): why"):
        script.run(Here())
    with pytest.raises(ToolError, match=r"our large\.py ran out of memory"):
        NodeScript.python(tmp_path / "large.py").run(Here())
