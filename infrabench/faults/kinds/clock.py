from collections.abc import Iterator

from pydantic import Field

from infrabench.faults import overlap
from infrabench.faults.fault import Target
from infrabench.faults.node_fault import BundledScript
from infrabench.scenario.keys import Text
from infrabench.scenario.model import Node


class ClockSkew(BundledScript):
    """Moves the node's clock, or one unit's."""

    offset_s: int = Field(ge=-(10**9), le=10**9, description="Seconds ahead; negative for behind.")
    unit: Text | None = Field(
        None, description="Only this unit, which is restarted. A container needs one, as it has no clock."
    )
    script_name = "clock-skew"
    alternative = "name a unit"
    restores = True

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if abs(self.offset_s) < 10:
            yield "offset_s", "too small to tell from the delay of a command; use at least 10 either way"

    def needs(self, node: Node) -> set[str]:
        """Without a unit, a container would move the controller's clock."""
        return set() if self.unit else {"kernel"}

    def changes(self, target: Target) -> set[str]:
        return {"clock"}

    def uses(self, target: Target) -> set[str]:
        return overlap.unit(target, self.unit) if self.unit else set()
