"""The kinds of agent that certification uses. pyproject.toml lists them as entry points."""

from infrabench.agents.registry import AgentKind
from infrabench.trial.observer import Observer
from infrabench.trial.task import task_of

ORACLE = AgentKind(
    lambda request: task_of(request.scenario).oracle(request.argument),
    "NAME",
    is_argument_optional=True,
    is_portable=True,
)
CONTROL = AgentKind(
    lambda request: task_of(request.scenario).control(request.argument or ""), "NAME", is_portable=True
)
OBSERVER = AgentKind(
    lambda request: Observer(tuple(node.name for node in request.scenario.nodes)), is_portable=True
)
