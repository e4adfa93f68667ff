"""The `infrabench_trial` fixture, for teams that test their agent with pytest. docs/ci.md describes it.

pytest loads this module in every project that has infrabench installed, so it imports little.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from infrabench.trial.trial import StrPath, Trial


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("infrabench").addoption(
        "--infrabench-out",
        metavar="DIR",
        help="Keep the trials' folders here. By default they are in each test's temporary folder.",
    )


@pytest.fixture
def infrabench_trial(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Callable[..., "Trial"]]:
    """A function with the arguments of `infrabench.Trial`. It returns a trial whose agent may begin.

    Every lab is torn down when the test ends.
    """
    from infrabench.trial.trial import Trial

    given = request.config.getoption("--infrabench-out")
    out = request.config.invocation_params.dir / given if given else tmp_path / "results"
    with ExitStack() as trials:

        def start(scenario: "StrPath", **options: Any) -> Trial:
            return trials.enter_context(Trial(scenario, **{"out": out, **options}))

        yield start
