"""A timeline, laid out in percent of the page's width."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from infrabench.results.timeline import Span, Timeline

# The narrowest bar, in percent. Without this limit, a flapping service would make thousands of bars.
_FINEST = 0.25


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    ok: bool
    text: str
    # The time range, for the tooltip.
    when: str


@dataclass(frozen=True)
class Chart:
    phases: Sequence[Bar]
    # For each node: the bars of its clients' requests, and the bars of the agent's commands.
    nodes: Mapping[str, tuple[Sequence[Bar], Sequence[Bar]]]
    # The position and the time in seconds of each tick.
    ticks: Sequence[tuple[float, float]]


def draw(timeline: Timeline) -> Chart | None:
    total_s = max((phase.to_s for phase in timeline.phases), default=0)
    if not 0 < total_s < math.inf:
        return None

    def bar(span: Span) -> Bar:
        left, right = (min(max(100 * moment / total_s, 0), 100) for moment in (span.from_s, span.to_s))
        when = f"{span.from_s:g} to {span.to_s:g} s"
        return Bar(round(left, 2), round(right - left, 2), span.ok, span.text, when)

    def lane(spans: Mapping[str, Sequence[Span]], node: str) -> list[Bar]:
        return [bar(span) for span in _thinned(spans.get(node, ()), total_s * _FINEST / 100)]

    step = next(s for power in itertools.count(-1) for m in (1, 2, 5) if total_s / (s := m * 10**power) <= 10)
    return Chart(
        [bar(phase) for phase in timeline.phases],
        {
            node: (lane(timeline.clients, node), lane(timeline.commands, node))
            for node in sorted({*timeline.clients, *timeline.commands})
        },
        [
            (round(100 * at * step / total_s, 2), round(at * step, 1))
            for at in range(int(0.97 * total_s / step) + 1)
        ],
    )


def _thinned(spans: Sequence[Span], finest_s: float) -> list[Span]:
    """Merge spans that are too narrow to see. The merged span is a failure if any of its parts is."""
    kept: list[Span] = []
    for span in spans:
        last = kept[-1] if kept else None
        if last and span.to_s - last.from_s < finest_s:
            text = last.text if span.ok or not last.ok else span.text
            kept[-1] = Span(last.from_s, max(last.to_s, span.to_s), last.ok and span.ok, text)
        else:
            kept.append(span)
    return kept
