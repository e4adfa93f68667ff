"""The failures that infrabench reports without a traceback."""


class InfrabenchError(Exception):
    """A failure whose message names the place and the remedy."""


class InputError(InfrabenchError):
    """The user gave a wrong option or file. Nothing was started."""


class HostError(InfrabenchError):
    """The controller, the lab or the grader failed."""


class NodeError(HostError):
    """A node gave no answer, or an invalid one. Once the agent has started, this counts against it."""


class ToolError(HostError):
    """One of our programs crashed on a node, or ran out of memory. This is not the agent's fault."""


class DeadlineError(HostError):
    """An expected event did not happen before its deadline."""


class CancelledError(InfrabenchError):
    """`Trial.cancel` was called."""


class Interrupted(BaseException):
    """The user asked to stop. This is not an `Exception`, so no code mistakes it for a failed trial."""
