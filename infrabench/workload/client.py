"""The classes that a stack's client extends. It is loaded by path, and must be named `Client`."""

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

    Any exception is a failed request. Give each request a timeout. Each node has a thread of its own.
    """

    # Libraries to import once for all gates, and not for each. None may start a thread when it is imported.
    slow_imports: tuple[str, ...] = ()

    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        self.addresses = addresses
        self.params = params
        # True while the lab is being proved healthy. A replicated store should then wait for every replica.
        self.in_baseline = False
        # Multiply timeouts by it: emulated nodes are that many times slower.
        self.slowness = pace.slowness()

    def probe(self, node: str) -> None:
        """Make one request through `node`."""
        raise NotImplementedError("give the Client a probe(node) method, or make it a Store")

    def describe(self, node: str) -> Any:
        """Facts about the healthy service, which checks can later compare with."""
        return None

    def close(self) -> None:
        pass


class Store(Service):
    """A client of a service that keeps data. Each probe writes a new key and reads it back."""

    # False for a cache: what a reboot takes from it is not lost.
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
        """Those of `keys` that are there, and maybe others. Override it where there is a faster way."""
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
