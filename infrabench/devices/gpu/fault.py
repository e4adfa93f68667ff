from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field

from infrabench.devices.gpu.board import CAUSES, REMEDIES, Board, GpuFault
from infrabench.faults.fault import Fault, Target
from infrabench.scenario.keys import one_of
from infrabench.scenario.model import Node

if TYPE_CHECKING:
    from infrabench.devices.gpu.simulation import GpuSimulation


class BrokenGpu(Fault):
    """Breaks one simulated GPU."""

    cause: Annotated[str, one_of(CAUSES)] = Field(description="What goes wrong.")
    gpu: int = Field(0, ge=0, le=7, description="Its index.")
    remedy: Annotated[str, one_of(REMEDIES)] | None = Field(
        None, description="The mildest remedy that clears the fault. The default depends on the cause."
    )
    outside_node = spares_data = True
    restores = False
    _fault: GpuFault | None = None

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if "gpus" not in node.devices:
            yield "node", f"{node.name} has no simulated GPUs; add gpus to the node, or name another"
        elif self.gpu >= (count := node.devices["gpus"]["count"]):
            yield "gpu", f"{node.name} has no such GPU; use 0 to {count - 1}"

    def changes(self, target: Target) -> set[str]:
        return set()

    def inject(self, target: Target) -> None:
        with _board(target) as board:
            self._fault = board.inject(self.gpu, self.cause, self.remedy)

    def is_active(self, target: Target) -> bool:
        with _board(target) as board:
            return self._fault in board.gpus[self.gpu].faults

    def heal(self, target: Target) -> None:
        with _board(target) as board:
            if self._fault:
                board.clear(self.gpu, self._fault)


def _board(target: Target) -> AbstractContextManager[Board]:
    return cast("GpuSimulation", target.devices["gpus"]).bus.held()
