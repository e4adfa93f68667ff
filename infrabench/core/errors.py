"""The failures that infrabench reports without a traceback."""


class InfrabenchError(Exception):
    """A failure whose message names the place and the remedy."""


class InputError(InfrabenchError):
    """Bad usage or a bad file. Nothing was started."""


class HostError(InfrabenchError):
    """The controller, the lab or the grader failed."""


class NodeError(HostError):
    """A node did not answer, or answered nonsense. After the agent has started, this is its failure."""


class ToolError(HostError):
    """One of our own programs crashed on a node, or was killed for memory. It is not the agent's fault."""


class DeadlineError(HostError):
    """Something awaited did not happen in time."""


class CancelledError(InfrabenchError):
    """`Trial.cancel` was called."""


class Interrupted(BaseException):
    """The user asked to stop. Not an `Exception`, so nothing mistakes it for a failed trial."""
