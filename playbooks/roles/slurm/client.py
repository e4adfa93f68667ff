"""Batch jobs, submitted to slurmrestd. A request is one job that must complete on the given node."""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection
from typing import Any

from infrabench.core.wait import hold
from infrabench.workload.client import Service

_JOB_S = 15
# A node is unavailable for a moment after its daemon, or the controller, restarts.
_UNAVAILABLE_S = 4
_UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")


class Client(Service):
    """`with`: `jwt_key`; and optionally `controller`, `user`, `script`, and `job` for more job properties."""

    def probe(self, node: str) -> None:
        path = f"job/{self._submit(node)}"
        try:
            job = self._await_end(path)
        except Exception:
            with suppress(OSError):  # or failed requests would pile up in the queue
                self.request("DELETE", path)
            raise
        if job["job_state"] != "COMPLETED":
            raise OSError(f"{path} ended as {job['job_state']} ({job['state_reason']})")

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        # A healthy slurmrestd 22.05 has been seen to reset one new connection in many thousands.
        # One that is stopped, or has died, refuses the second try.
        with suppress(ConnectionResetError):
            return self._request(method, path, body)
        return self._request(method, path, body)

    def _request(self, method: str, path: str, body: Mapping[str, Any] | None) -> Any:
        user = self.params.get("user", "pipeline")
        headers = {
            "X-SLURM-USER-NAME": user,
            "X-SLURM-USER-TOKEN": _token(user, self.params["jwt_key"]),
        }
        if body:
            headers["Content-Type"] = "application/json"
        address = self.addresses[self.params.get("controller", "node0")]["management"]
        with closing(HTTPConnection(address, 6820, timeout=6 * self.slowness)) as connection:
            connection.request(method, f"/slurm/v0.0.38/{path}", json.dumps(body) if body else None, headers)
            answer = json.load(connection.getresponse())
        # A job for an unavailable node comes with an error, and is queued all the same.
        if answer["errors"] and not answer.get("job_id"):
            raise OSError(f"{method} {path}: {answer['errors'][0].get('error', answer['errors'][0])}")
        return answer

    def _submit(self, node: str) -> int:
        job = {
            "name": "pipeline",
            "nodelist": node,
            "time_limit": 5,
            "current_working_directory": "/tmp",
            "standard_output": "/dev/null",
            "environment": {"PATH": "/usr/bin:/bin", "WANTED_NODE": node},
            **self.params.get("job", {}),
        }
        # Slurm's name for a node can be pointed at any machine.
        script = f'#!/bin/sh -e\ntest "$(uname -n)" = "$WANTED_NODE"\n{self.params.get("script", "")}\n'
        return int(self.request("POST", "job/submit", {"script": script, "job": job})["job_id"])

    def _await_end(self, path: str) -> Any:
        began = time.monotonic()
        while True:
            hold(0.3)
            (job,) = self.request("GET", path)["jobs"]
            if job["job_state"] not in _UNFINISHED:
                return job
            patience = _UNAVAILABLE_S if job["state_reason"] == "ReqNodeNotAvail" else _JOB_S
            if time.monotonic() - began > patience * self.slowness:
                raise OSError(f"{path} is still {job['job_state']} ({job['state_reason']})")


def _token(user: str, key: str) -> str:
    now = int(time.time())
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sun": user, "iat": now, "exp": now + 86400})
    signed = ".".join(_encode(json.dumps(part).encode()) for part in parts)
    return f"{signed}.{_encode(hmac.digest(key.encode(), signed.encode(), 'sha256'))}"


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
