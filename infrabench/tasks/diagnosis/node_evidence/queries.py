"""Counts the agent's reads on the nodes as queries for the process score. docs/diagnosis.md has the rules."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from infrabench.core.text import shorten
from infrabench.results.actions import ActionLog
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.node_evidence import logs, metrics, outputs
from infrabench.tasks.diagnosis.node_evidence.logs import LogEvidence
from infrabench.tasks.diagnosis.node_evidence.metrics import MetricEvidence, Processes
from infrabench.tasks.diagnosis.node_evidence.outputs import Output, Run
from infrabench.tasks.diagnosis.process_score import RECORDED, CountedQuery
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord


class NodeEvidence:
    """Finds evidence items by the records from before the agent started, which it cannot have forged."""

    def __init__(
        self,
        chain: Sequence[EvidenceItem],
        records: Sequence[TelemetryRecord],
        after: float,
        processes: Processes,
    ) -> None:
        self._nodes = tuple({record.node for record in records})
        self._finders = [
            LogEvidence(item, records, after)
            if item.signal in ("logs", "traces")
            else MetricEvidence(item, records, after, processes)
            for item in chain
        ]

    def queries(
        self, actions: ActionLog, script: str, served: Collection[str], answered_at: float | None
    ) -> list[CountedQuery]:
        """Return the queries before the answer. `served` holds telemetry responses, which already count."""
        end = answered_at or math.inf
        served_lines = {outputs.clean(line) for text in served for line in text.split("\n")}
        everything, supplied = outputs.read(actions, script, self._nodes)
        hits: dict[Run, set[int]] = {}
        reads: dict[Run, float] = {}
        for whole in (output for output in everything if output.started < end):
            output = _before_the_answer(whole, served_lines)
            # If the reply to `submit` was discarded, later lines cannot be told from earlier ones.
            is_unsure = whole.ended > end and RECORDED not in whole.lines
            for at, finder in enumerate(self._finders):
                runs = finder.readers(output, supplied)
                if runs and not (is_unsure and any(run.time > end for run in runs)):
                    hits.setdefault(runs[0], set()).add(at)
                    reads.setdefault(runs[0], min(runs[0].time, output.ended, end))
        for output in everything:
            for run in _reads(output, hits):
                # The recorder's delay can put a quick program after the end of its own command.
                if (moment := min(run.time, output.ended)) < end:
                    reads.setdefault(run, moment)
        return [
            CountedQuery(moment, sorted(hits.get(run, ())), shorten(f"{run.node}: {run.call}", 200))
            for run, moment in reads.items()
        ]


def _before_the_answer(output: Output, served: Collection[str]) -> Output:
    lines = output.lines[: output.lines.index(RECORDED)] if RECORDED in output.lines else output.lines
    return replace(output, lines=[line for line in lines if line not in served])


def _reads(output: Output, hits: Collection[Run]) -> Iterator[Run]:
    """Yield the reads. A program that one command starts repeatedly, as in a wait loop, counts once."""
    seen = {run.call for run in output.runs if run in hits}
    for run in output.runs:
        is_a_read = run.call.program in metrics.DIAGNOSTIC or logs.reads_a_log(run.call)
        if is_a_read and run.call not in seen:
            seen.add(run.call)
            yield run
