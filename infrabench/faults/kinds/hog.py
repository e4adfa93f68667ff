from pydantic import Field

from infrabench.faults.fault import Target
from infrabench.faults.node_fault import ON_NODE, BundledScript
from infrabench.lab.hardware import Guest


class _Hog(BundledScript):
    script_name = "hog"

    def variables(self, target: Target) -> dict[str, object]:
        # A container sees all of the controller's CPUs and memory, so the script is told the node's size.
        size = {"CPUS": target.node.cpus, "MEMORY_MB": target.node.memory_mb}
        return {
            "HOG": (ON_NODE / "hog.py").read_text(),
            **(size if isinstance(target.machine, Guest) else {}),
        }


class CpuHog(_Hog):
    """Starts a batch job that spins."""

    workers: int = Field(8, ge=1, le=64, description="Its processes, for each CPU.")
    spares_data = True

    def changes(self, target: Target) -> set[str]:
        return {"cpu limit"}

    def inject(self, target: Target) -> None:
        if isinstance(target.machine, Guest):  # the job must not take all of the controller's CPUs
            target.machine.cap_cpus(target.node.cpus)
        super().inject(target)

    def heal(self, target: Target) -> None:
        super().heal(target)
        if isinstance(target.machine, Guest):
            target.machine.cap_cpus(None)


class MemoryHog(_Hog):
    """Starts a batch job that holds memory."""

    percent: int = Field(70, ge=1, le=95, description="Its share of the node's memory.")
