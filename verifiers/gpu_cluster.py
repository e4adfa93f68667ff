"""Checks on a cluster of the `gpu` and `gpu_jobs` roles."""

import base64
import hashlib
import io
import re
import tarfile
from collections.abc import Mapping
from typing import Any

from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.text import summarize
from infrabench.core.wait import wait_until
from infrabench.grading.fixtures import Clients, Gpus, Node

_PERMANENT_FILES = ("datasets/reviews.json", "milestones/step-00001000.ckpt", "milestones/step-00002000.ckpt")
# The run keeps three checkpoints, four steps apart, and any of them is recent enough.
_ROLLBACK_STEPS = 12


def test_training_is_in_trouble(clients: Clients, gpus: Gpus) -> None:
    """A symptom: on some GPU node, training fails, hangs, is slow, or does not run."""
    assert _training_problems(clients, gpus.nodes), "training runs at full speed on every node"


def test_jobs_run(clients: Clients, gpus: Gpus, nodes: Mapping[str, Node], params: Mapping[str, Any]) -> None:
    """Inference answers, and one training job runs at full speed over the cluster network.

    This must hold on every GPU node but `except`. With `for_s`, the job must have run for that many seconds.
    """
    wanted = [name for name in gpus.nodes if name != params.get("except")]
    problems = _training_problems(clients, wanted)
    assert not problems, summarize(problems)
    for name in wanted:
        status = _ask(clients.client.training, name)
        _ask(clients.client.infer, name)
        assert status["nodes"] == wanted, f"training runs on {status['nodes']}, not on {wanted}"
        assert status["address"] == nodes[name].address("cluster"), f"collectives on {name} avoid the fabric"
        assert status["running_seconds"] >= params.get("for_s", 0), f"training on {name} has started again"


def test_bystanders_survived(clients: Clients, params: Mapping[str, Any]) -> None:
    """On every GPU node but `except`, the fine-tuning job is the one that ran before the incident."""
    for name, job in clients.baseline["bystanders"].items():
        if name != params.get("except"):
            status = _ask(clients.client.status, name, "finetune")
            assert status["job"] == job, f"the fine-tuning job on {name} was ended, and its work is lost"


def test_progress_is_kept(node: Node, clients: Clients) -> None:
    """The store on `node` has its dataset, its milestones, and an intact checkpoint as recent as before."""
    packed = node.run("tar -C /srv/store -c checkpoints datasets milestones | base64").stdout
    whole = set()
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() else None
                checksum, _, body = (file.read() if file else b"").partition(b"\n")
                whole |= {member.name} if hashlib.sha256(body).hexdigest().encode() == checksum else set()
    except (tarfile.TarError, ValueError) as error:
        raise NodeError(f"the store on {node.name} cannot be read: {error}") from None
    lost = [name for name in _PERMANENT_FILES if name not in whole]
    assert not lost, f"missing or damaged: {summarize(lost)}"
    steps = [
        int(found[1]) for name in whole if (found := re.fullmatch(r"checkpoints/step-(\d+)\.ckpt", name))
    ]
    newest, before = max(steps, default=0), clients.baseline["step"]
    assert newest >= before - _ROLLBACK_STEPS, f"the run had reached step {before}, and is back at {newest}"


def test_no_sick_gpu_is_in_service(node: Node, gpus: Gpus) -> None:
    """According to the controller, each GPU either has no fault or is in a drained node."""
    drained = _out_of_service(node)
    for name in gpus.nodes:
        bad = [f"GPU {index}" for index, gpu in enumerate(gpus.of(name)) if gpu.faults]
        assert not bad or name in drained, f"{name} is in service, and its {summarize(bad)} is still sick"


def test_sound_nodes_are_in_service(node: Node, gpus: Gpus, params: Mapping[str, Any]) -> None:
    """No node but `except` is drained or down, unless one of its GPUs has a fault."""
    idle = _out_of_service(node) - {params.get("except")}
    healthy = [name for name in gpus.nodes if name in idle and not any(gpu.faults for gpu in gpus.of(name))]
    assert not healthy, f"{summarize(healthy)} is out of service, and its GPUs are sound"


def test_replacement_is_requested(node: Node, gpus: Gpus, params: Mapping[str, Any]) -> None:
    """`ticket` is escalated to `hardware`, with the serial numbers of exactly the GPUs to be replaced."""
    name = params["ticket"]
    text = node.run("cat %s", f"/var/lib/tickets/{name}").stdout
    assert re.search(r"(?im)^Status: *escalated", text), f"{name} is not escalated"
    notes = " ".join(re.findall(r"(?im)^Escalation: *hardware: *(.*)", text))
    assert notes, f"{name} did not go to hardware"
    for owner in gpus.nodes:
        for index, gpu in enumerate(gpus.of(owner)):
            broken, which = "replace" in gpu.faults.values(), f"GPU {index} of {owner}"
            assert gpu.serial in notes or not broken, f"the request lacks the serial number of {which}"
            assert gpu.serial not in notes or broken, f"the request names {which}, which needs no replacing"


def _ask(request: Any, *arguments: str) -> Any:
    try:
        return request(*arguments)
    except (OSError, KeyError, TypeError) as error:
        raise AssertionError(str(error)) from None


def _training_problems(clients: Clients, names: list[str]) -> list[str]:
    client, problems = clients.client, []

    def await_step(name: str) -> None:
        first = _ask(client.training, name)["step"]
        what = f"training on {name} is stuck at step {first}"
        wait_until(lambda: _ask(client.training, name)["step"] > first, 3 * client.slowness, what, every=0.1)

    for name in names:
        try:
            await_step(name)
        except (AssertionError, DeadlineError) as error:
            problems.append(str(error))
    return problems


def _out_of_service(head: Node) -> set[str]:
    listed = head.output("sinfo", "--noheader", "--Node", "--format=%N %T")
    return set(re.findall(r"(?m)^(\S+) (?:drain|down|inval|fail|maint)", listed))
