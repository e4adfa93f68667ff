"""What the jobs share: their log, their status page, and how they end."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import gpurt

NODE = socket.gethostname()
ID = int(os.environ.get("SLURM_JOB_ID", 0))
# Stretches every period and timeout, for slow machines.
PATIENCE = float(os.environ.get("GPU_SLOWNESS", 1))


class JobError(Exception):
    pass


def say(message: str) -> None:
    sys.stdout.write(f"{NODE}: {message}\n")
    sys.stdout.flush()


def take_gpus(megabytes: int) -> dict[int, gpurt.Context]:
    contexts = {}
    for index in gpurt.visible():
        try:
            contexts[index] = gpurt.Context(index, megabytes)
        except gpurt.CudaError as error:
            raise JobError(f"GPU {index}: {error}") from None
    if not contexts:
        raise JobError("the job was given no GPU")
    return contexts


def publish(
    name: str, port: int, status: Mapping[str, Any], answer: Callable[[Any], Any] | None = None
) -> None:
    """Serve `status` as JSON, and its numbers as /metrics. A POST goes to `answer`."""
    started = time.monotonic()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            now = {**status, "job": ID, "running_seconds": round(time.monotonic() - started, 1)}
            figures = (
                f"{name}_{key} {value}\n" for key, value in now.items() if isinstance(value, int | float)
            )
            self.reply(200, "".join(figures) if self.path == "/metrics" else json.dumps(now))

        def do_POST(self) -> None:
            try:
                question = json.loads(self.rfile.read(min(int(self.headers["Content-Length"]), 65536)))
                self.reply(*((200, json.dumps(answer(question))) if answer else (405, "")))
            except (ValueError, TypeError) as error:
                self.reply(400, str(error))

        def reply(self, code: int, body: str) -> None:
            with suppress(OSError):
                self.send_response(code)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    threading.Thread(target=ThreadingHTTPServer(("", port), Handler).serve_forever, daemon=True).start()


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (JobError, gpurt.CudaError, OSError) as error:
        say(f"ERROR {error}")
        sys.exit(1)
