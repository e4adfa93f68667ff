"""Users of the inference service, who try each replica in turn; and a view of every job's status page."""

import json
import math
import random
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from infrabench.workload.client import Service

_PORTS = {"inference": 8000, "training": 8001, "finetune": 8002}
# By then it has saved two checkpoints.
_SETTLED_STEPS = 9
_SLOWEST_KERNEL_MS = 400


class Client(Service):
    """`with`: `replicas`, the GPU nodes."""

    def probe(self, node: str) -> None:
        replicas = self.params["replicas"]
        if self.in_baseline:  # the healthy past begins once every job runs
            for replica in replicas:
                self.training(replica)
                self.status(replica, "finetune")
                self.infer(replica)
            return None
        failures = []
        for replica in random.sample(replicas, len(replicas)):
            try:
                return self.infer(replica)
            except OSError as error:
                failures.append(str(error))
        raise OSError("; ".join(sorted(failures)))

    def describe(self, node: str) -> Any:
        replicas = self.params["replicas"]
        bystanders = {replica: self.status(replica, "finetune")["job"] for replica in replicas}
        return {"bystanders": bystanders, "step": self.training(replicas[0])["step"]}

    def infer(self, node: str) -> None:
        tokens = random.sample(range(512), 6)
        answer, right = (
            self._ask(node, "inference", tokens),
            1 / (1 + math.exp(-sum(t % 7 - 3 for t in tokens) / 10)),
        )
        if not isinstance(answer, float) or not math.isclose(answer, right):
            raise OSError(f"inference on {node} gives a wrong answer")

    def training(self, node: str) -> Any:
        """The status of a rank that has got going, at full speed."""
        status = self.status(node, "training")
        if status["kernel_ms"] > _SLOWEST_KERNEL_MS:
            raise OSError(f"a training step takes {status['kernel_ms']} ms on the GPUs of {node}")
        if status["steps_done"] < _SETTLED_STEPS:
            raise OSError(f"training on {node} has made {status['steps_done']} steps since it last started")
        return status

    def status(self, node: str, job: str) -> Any:
        return self._ask(node, job)

    def _ask(self, node: str, job: str, body: object = None) -> Any:
        address = self.addresses[node]["management"]
        try:
            with closing(HTTPConnection(address, _PORTS[job], timeout=3 * self.slowness)) as link:
                link.request("POST" if body else "GET", "/", json.dumps(body).encode() if body else None)
                return json.loads(link.getresponse().read(65536))
        except (OSError, ValueError, HTTPException) as error:
            raise OSError(f"{job} on {node} does not answer ({type(error).__name__})") from None
