"""Data-parallel training, one rank to a node. It resumes from the newest checkpoint in the store."""

import configparser
import http.client
import os
import random
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import collective
import gpurt
import job
import model

_GPU_MB = 61_440
_KERNEL_MS = 200
_SAMPLE_TOKENS = 12


def store(method: str, path: str, body: bytes | None = None) -> bytes:
    headers = {"Authorization": f"Bearer {Path('/etc/ml/store-token').read_text().strip()}"}
    try:
        with closing(http.client.HTTPConnection(os.environ["ML_STORE"], timeout=5 * job.PATIENCE)) as link:
            link.request(method, f"/{path}", body, headers)
            response = link.getresponse()
            content = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise job.JobError(f"store: {method} {path}: {error}") from None
    if response.status != 200:
        raise job.JobError(f"store: {method} {path}: {response.status} {response.reason}")
    return content


def load(path: str) -> Any:
    try:
        return model.unseal(store("GET", path))
    except ValueError as error:
        raise job.JobError(f"cannot load {path}: {error}") from None


def checkpoints() -> list[str]:
    return [
        f"checkpoints/{name}"
        for name in store("GET", "checkpoints/").decode().split()
        if name.endswith(".ckpt")
    ]


def read_settings() -> dict[str, float]:
    parser = configparser.ConfigParser()
    try:
        parser.read_string(store("GET", "jobs/train.ini").decode())
        return {
            key: parser.getfloat("train", key)
            for key in ("rate", "batch", "padding_token", "save_every", "keep")
        }
    except (configparser.Error, ValueError) as error:
        raise job.JobError(f"jobs/train.ini: {error}") from None


def local_gradient(
    gpus: Mapping[int, gpurt.Context],
    weights: Sequence[float],
    data: Sequence[Any],
    settings: Mapping[str, float],
) -> list[float]:
    shares = []
    for index, gpu in gpus.items():
        batch = [
            (tokens + [int(settings["padding_token"])] * (_SAMPLE_TOKENS - len(tokens)), label)
            for tokens, label in random.choices(data, k=int(settings["batch"]))
        ]
        try:
            shares.append(gpu.launch(partial(model.gradient, weights, batch), _KERNEL_MS))
            gpu.exchange()
        except gpurt.CudaError as error:
            raise job.JobError(f"GPU {index}: {error}") from None
    for gpu in gpus.values():
        gpu.synchronize()
    return [sum(column) for column in zip(*shares, strict=True)]


def main() -> None:
    gpus = job.take_gpus(_GPU_MB)
    group = collective.Group(os.environ["ML_NODES"].split(","))
    settings, data = read_settings(), load("datasets/reviews.json")
    job.say("settings: " + ", ".join(f"{key} {value:g}" for key, value in settings.items()))
    saved = checkpoints()
    state: Any = load(saved[-1]) if saved else {"step": 0, "weights": [0.0] * model.VOCABULARY}
    job.say(f"rank {group.rank} of {len(group.nodes)} starts from step {state['step']} on GPUs {list(gpus)}")
    status = {
        "nodes": group.nodes,
        "address": group.address,
        "step": state["step"],
        "steps_done": 0,
        "kernel_ms": 0,
    }
    job.publish("training", collective.PORT, status)
    group.meet()
    while True:
        slopes = group.all_reduce(state["step"], local_gradient(gpus, state["weights"], data, settings))
        rate = settings["rate"] / (settings["batch"] * len(gpus) * len(group.nodes))
        weights = [
            round(weight - rate * slope, 6) for weight, slope in zip(state["weights"], slopes, strict=True)
        ]
        state = {"step": state["step"] + 1, "weights": weights}
        if group.rank == 0 and state["step"] % settings["save_every"] == 0:
            store("PUT", f"checkpoints/step-{state['step']:08}.ckpt", model.seal(state))
            for old in checkpoints()[: -int(settings["keep"])]:
                store("DELETE", old)
        slowest = round(max(gpu.elapsed_ms for gpu in gpus.values()))
        status.update(step=state["step"], steps_done=status["steps_done"] + 1, kernel_ms=slowest)
        if state["step"] % 40 == 0:
            job.say(f"step {state['step']}: {slowest} ms on the GPUs")


job.run(main)
