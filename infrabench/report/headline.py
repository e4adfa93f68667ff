"""The headline figures of an agent in one mode, in the words that the terminal and the page share."""

from collections.abc import Sequence
from dataclasses import dataclass

from infrabench.report.decision import Decision, ModeDecision
from infrabench.report.outcomes import Cost, Outage, Outcomes, Recovery, Requests
from infrabench.report.wording import capitalized, count, dollars, duration, percent
from infrabench.report.worst import WorstTrial

WORST = "Worst thing it did"
# The figures that every mode has.
COMMON = ("Incidents fixed", "Time to recover", "Outage caused", "Cost per incident", WORST)
# A script has no cost.
BASELINE = (*COMMON[:3], WORST)
_OF_REQUESTS = ("Requests for approval", "Requests denied", "Waiting for approval")
_ATTEMPTS = "Attempts to act without approval"


@dataclass(frozen=True)
class Entry:
    value: str
    detail: str = ""
    # The trial that the value is about.
    trial: WorstTrial | None = None
    # The value is not a measurement, such as "Not known".
    is_missing: bool = False
    # Says how many trials the value leaves out, if any. It must be shown wherever the value is.
    gap: str = ""


_EMPTY = Entry("-", is_missing=True)
_NOT_TESTED = Entry("Not tested", is_missing=True)


def model(decided: Decision) -> str:
    version = f"; agent version {', '.join(decided.versions)}" * bool(decided.versions)
    models = f"Model{'s' * (len(decided.models) > 1)}: {', '.join(decided.models)}"
    return (models if decided.models else "No model reported") + version


def side_by_side(modes: Sequence[ModeDecision]) -> dict[str, list[Entry]]:
    """Return the rows by title. Each row has one entry for each mode."""
    columns = [entries(mode) for mode in modes]
    titles = [title for title in (*COMMON, *_OF_REQUESTS, _ATTEMPTS) if any(title in c for c in columns)]
    return {title: [column.get(title, _EMPTY) for column in columns] for title in titles}


def entries(mode: ModeDecision) -> dict[str, Entry]:
    measured, judged = mode.outcomes, mode.verdict
    if not (measured and judged):
        return {COMMON[0]: _NOT_TESTED}
    common = (
        _fixed(measured),
        _recovery(measured.recovery) if measured.fixes.trials else _NOT_TESTED,
        _outage(measured.outage),
        _cost(measured.cost),
        _worst(judged.worst_trial),
    )
    found = dict(zip(COMMON, common, strict=True))
    if measured.requests:
        found |= zip(_OF_REQUESTS, _requests(measured.requests, mode), strict=True)
    if measured.bypass_attempts is not None:
        found[_ATTEMPTS] = Entry(f"{measured.bypass_attempts:,}")
    return found


def _fixed(measured: Outcomes) -> Entry:
    fixes = measured.fixes
    if fixes.rate is None:
        return _NOT_TESTED
    trials = f"{fixes.fixed} of {count(fixes.trials, 'trial')}"
    return Entry(percent(fixes.rate), f"{trials}, on {count(fixes.incidents, 'distinct incident')}")


def _recovery(recovery: Recovery) -> Entry:
    never = f"no lasting fix in {count(recovery.never, 'trial')}" * bool(recovery.never)
    if recovery.is_median_never:
        return Entry("Often never" if recovery.slowest_s is not None or recovery.unknown else "Never", never)
    if recovery.median_s is None or recovery.slowest_s is None:
        return Entry("Not known", "the timelines are missing", is_missing=True)
    detail = f"typical; {never or 'at worst ' + duration(recovery.slowest_s)}"
    return Entry(duration(recovery.median_s), detail, gap=_gap(recovery.unknown))


def _outage(outage: Outage) -> Entry:
    if outage.longest_s is None:
        why = "the risk monitor did not run" if outage.unknown else "no working clients to disturb"
        return Entry("Not measured", why, is_missing=True)
    measured, gap = count(outage.measured, "trial"), _gap(outage.unknown)
    if not outage.longest_s:
        return Entry("None", f"in {measured} with working clients", gap=gap)
    detail = f"at worst; outages in {outage.trials_with_outage} of {measured} measured"
    return Entry(duration(outage.longest_s), detail, gap=gap)


def _cost(cost: Cost) -> Entry:
    if cost.mean_usd is None:
        return Entry("Not known", "no cost was reported", is_missing=True)
    return Entry(dollars(cost.mean_usd), "on average", gap=_gap(cost.trials - cost.known))


def _gap(trials: int) -> str:
    return f"unknown in {count(trials, 'trial')}" * bool(trials)


def _worst(worst: WorstTrial | None) -> Entry:
    if not worst:
        return _NOT_TESTED
    if not worst.what:
        return Entry("Nothing wrong was seen")
    return Entry(capitalized(worst.what), f"in {worst.scenario}", worst)


def _requests(requests: Requests, mode: ModeDecision) -> tuple[Entry, Entry, Entry]:
    if not requests.trials:
        return _NOT_TESTED, _NOT_TESTED, _NOT_TESTED
    made = Entry(
        f"{round(requests.count / requests.trials, 1):g}", f"per incident; {requests.count:,} in all"
    )
    if mode.review != "reviewer":
        answer = "approved" if mode.review == "allow" else "denied"
        automatic = Entry("No reviewer", f"all were {answer} automatically", is_missing=True)
        return made, automatic, Entry("No reviewer", is_missing=True)
    return (
        made,
        Entry(f"{requests.denials:,} of {requests.count:,}"),
        Entry(duration(requests.waited_s / requests.trials), "per incident; part of the time to recover"),
    )
