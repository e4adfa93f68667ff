"""Logs, metrics and traces."""

import logging
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.zipkin.json import ZipkinExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from prometheus_client import Counter, Gauge, Summary

from shoplib.settings import NAME, RELEASE, SETTINGS

ERROR, WARNING, INFO = 3, 4, 6

REQUESTS = Counter("shop_requests", "Requests that were served", ["outcome"])
SECONDS = Summary("shop_request_seconds", "How long they took")
CALLS = Counter("shop_calls", "Calls to other services", ["peer"])
Gauge("shop_release_info", "The release that runs", ["release"]).labels(RELEASE).set(1)
for outcome in ("ok", "refused", "error"):
    REQUESTS.labels(outcome)

_provider = TracerProvider(resource=Resource({"service.name": NAME, "host.name": socket.gethostname()}))
_exporter = ZipkinExporter(endpoint=SETTINGS["service"]["tracing"], timeout=2)
_provider.add_span_processor(BatchSpanProcessor(_exporter, schedule_delay_millis=1000))
_tracer = _provider.get_tracer(NAME)
logging.disable()  # the SDK would log a traceback for each batch that the collector misses


class PeerError(Exception):
    """Another service, or a store, failed."""


class NotFound(BaseException):
    """The client's mistake. Not an `Exception`, so that no span or caller takes it for a failure."""


def log(priority: int, message: str) -> None:
    sys.stdout.write(f"<{priority}>{' '.join(message.split())}\n")


def explain(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, PeerError) else f"{type(error).__name__}: {text}"


@contextmanager
def span(name: str, kind: str, parent: Any = None) -> Iterator[None]:
    options = {"record_exception": False, "set_status_on_exception": False}
    with _tracer.start_as_current_span(name, parent, trace.SpanKind[kind], **options) as own:
        try:
            yield
        except Exception as error:
            own.set_status(trace.StatusCode.ERROR, explain(error))
            raise


@contextmanager
def calling(peer: str, action: str) -> Iterator[None]:
    CALLS.labels(peer).inc()
    with span(f"{peer} {action}", "CLIENT"):
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            raise PeerError(f"call to {peer} failed: {explain(error)}") from error


@contextmanager
def serving(name: str, parent: Any = None) -> Iterator[None]:
    began, outcome = time.monotonic(), "error"
    try:
        with span(name, "SERVER", parent):
            yield
        outcome = "ok"
    except NotFound:
        outcome = "refused"
        raise
    finally:
        REQUESTS.labels(outcome).inc()
        SECONDS.observe(time.monotonic() - began)
