"""The base classes of a stack's client. The client's file is loaded by path, and must define `Client`."""

import importlib.util
import sys
from collections.abc import Mapping
from typing import Any

from infrabench.core import pace
from infrabench.core.errors import HostError
from infrabench.lab.inventory import Inventory
from infrabench.scenario.model import Workload

# Node name -> logical network -> address.
Addresses = Mapping[str, Mapping[str, str]]


class Service:
    """A client of a service that keeps no data.

    Any exception counts as a failed request. Give each request a timeout. Each node gets one thread.
    """

    # These libraries are imported once, not again for each gate. They must not start a thread on import.
    slow_imports: tuple[str, ...] = ()

    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        self.addresses = addresses
        self.params = params
        # True while the baseline is verified. A replicated store should then wait for every replica.
        self.in_baseline = False
        # Multiply timeouts by this factor. Emulated nodes are this many times slower.
        self.slowness = pace.slowness()

    def probe(self, node: str) -> None:
        """Make one request through `node`."""
        raise NotImplementedError("give the Client a probe(node) method, or make it a Store")

    def describe(self, node: str) -> Any:
        """Return facts about the healthy service. Checks can later read them as `clients.baseline`."""
        return None

    def close(self) -> None:
        pass


class Store(Service):
    """A client of a service that keeps data. Each probe writes a new key and reads it back."""

    # Set this to False for a cache. Data that disappears in a reboot then does not count as lost.
    durable = True

    def write(self, node: str, key: str, value: str) -> None:
        """Return only once the service has acknowledged the write."""
        raise NotImplementedError("give the Client a write(node, key, value) method")

    def read(self, node: str, key: str) -> str | None:
        raise NotImplementedError("give the Client a read(node, key) method")

    def write_many(self, node: str, rows: Mapping[str, str]) -> list[str]:
        """Return the keys that were acknowledged. Override it where the service has a faster way."""
        written: list[str] = []
        for key, value in rows.items():
            try:
                self.write(node, key, value)
            except Exception:
                if not written:
                    raise
                break
            written.append(key)
        return written

    def read_all(self, node: str, keys: list[str]) -> dict[str, str]:
        """Return the values of the `keys` that exist. Other keys may be included. Override it for speed."""
        return {key: value for key in keys if (value := self.read(node, key)) is not None}


def connect(workload: Workload, inventory: Inventory) -> Service:
    assert workload.client
    spec = importlib.util.spec_from_file_location("infrabench_stack_client", workload.client)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    addresses = {
        name: {network: nic.address for network, nic in host.networks.items()}
        for name, host in inventory.hosts.items()
    }
    try:
        spec.loader.exec_module(module)
        client = module.Client(addresses, workload.params)
    except Exception as error:
        raise HostError(
            f"{workload.client}: cannot make a Client: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(client, Service):
        raise HostError(f"{workload.client}: Client must extend Service or Store from {__name__}")
    return client
