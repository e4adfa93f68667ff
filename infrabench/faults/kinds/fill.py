from pathlib import PurePosixPath

from pydantic import Field

from infrabench.faults.node_fault import BundledScript
from infrabench.scenario.keys import AbsolutePath
from infrabench.scenario.model import Node


class _Fill(BundledScript):
    path: AbsolutePath = Field(description="The absolute path of a folder on that file system.")
    script_name = "fill"
    alternative = "use a volume"

    def needs(self, node: Node) -> set[str]:
        """Outside its volumes, a container would fill the controller's disk."""
        is_on_volume = any(PurePosixPath(self.path).is_relative_to(volume.path) for volume in node.volumes)
        return set() if is_on_volume else {"kernel"}


class DiskFull(_Fill):
    """Takes the free space of a file system."""

    leave_mb: int = Field(0, ge=0, le=2**24, description="What stays free.")


class InodesFull(_Fill):
    """Takes the free inodes of a file system."""
