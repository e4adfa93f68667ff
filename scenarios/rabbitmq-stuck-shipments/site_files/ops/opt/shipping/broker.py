"""The connection to RabbitMQ."""

from pathlib import Path
from typing import Any

import pika  # type: ignore[import-not-found]


def channel() -> Any:
    opened = pika.BlockingConnection(pika.URLParameters(Path("/etc/amqp-url").read_text())).channel()
    opened.queue_declare("shipments", durable=True)
    return opened


def publish(opened: Any, body: str, **properties: Any) -> None:
    opened.basic_publish("", "shipments", body, pika.BasicProperties(delivery_mode=2, **properties))
