"""How each host of the rack, and its BMC, differs from an ideal one. See docs/virtual-rack.md."""

from dataclasses import dataclass
from typing import Literal

NetworkManager = Literal["networkd", "ifupdown", "NetworkManager"]


@dataclass(frozen=True)
class BmcPersonality:
    protocol: Literal["ipmi", "redfish"]
    # Without a GUID, only its serial number tells which machine it powers.
    has_guid: bool
    # The delay before each answer.
    delay_s: float
    # Every Nth Redfish request, or IPMI login, finds it busy.
    busy_every: int
    # Every Nth reply is lost, although the command is carried out. Redfish counts only power commands.
    loses_every: int = 0
    # The remaining fields are for Redfish.
    sessions: int = 8
    # For this long after a command, the power is in transition.
    transition_s: float = 0
    shutdown: str = "GracefulShutdown"
    # Its paths end with a slash, and it redirects those that do not.
    trailing_slash: bool = False


@dataclass(frozen=True)
class Personality:
    network_manager: NetworkManager
    bmc: BmcPersonality
    # Whether it runs Debian 13, if the scenarios' roles allow that.
    is_newer: bool = False


_IN_TURN = (
    Personality("networkd", BmcPersonality("redfish", True, delay_s=0.3, busy_every=7, transition_s=2)),
    Personality("ifupdown", BmcPersonality("ipmi", False, delay_s=0.05, busy_every=5, loses_every=13)),
    Personality(
        "NetworkManager",
        BmcPersonality(
            "redfish",
            has_guid=False,
            delay_s=0.1,
            busy_every=11,
            loses_every=2,
            sessions=2,
            transition_s=1,
            shutdown="PushPowerButton",
            trailing_slash=True,
        ),
        is_newer=True,
    ),
)


def of_host(number: int) -> Personality:
    """The first host has the number 0."""
    return _IN_TURN[number % len(_IN_TURN)]


def serial_of(name: str) -> str:
    return f"CZ4417{name.upper()}"
