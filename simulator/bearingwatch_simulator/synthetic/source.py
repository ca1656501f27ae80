"""The synthetic bench as a source for the service."""

from collections.abc import Callable, Generator
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

from bearingwatch.acquisition.pacing import play
from bearingwatch.core.stream import Block, Gap, StreamInfo
from bearingwatch_simulator.synthetic.bench import SyntheticBench
from bearingwatch_simulator.synthetic.scenario import Scenario
from bearingwatch_simulator.synthetic.truth import GroundTruth


class SyntheticSource(SyntheticBench):
    """The synthetic bench, paced by the clock. Pace 1 is real time, and 0 is as fast as it is read."""

    def __init__(
        self,
        scenario: Scenario,
        pace: float = 1.0,
        describe: Callable[[StreamInfo], StreamInfo] | None = None,
    ) -> None:
        """`describe` adds to its blocks' `StreamInfo` what a scenario does not hold."""
        super().__init__(scenario)
        self._pace, self._described = pace, describe(self.info) if describe else self.info

    @property
    def paced(self) -> bool:
        return self._pace > 0

    def stream(self, stop: Event) -> Generator[Block | Gap, None, None]:
        return play((replace(each, info=self._described) for each in self.blocks()), self._pace, stop)

    def truth(self) -> GroundTruth:
        return super().truth().model_copy(update={"time": datetime.now(UTC)})
