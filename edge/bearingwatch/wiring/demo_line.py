"""`demo --line`: a sequencer that tests one simulated motor after another, by the commands that any uses."""

import itertools
import logging
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bearingwatch.bench.commands import BeginTest, EndTest
from bearingwatch.bench.motor_types import MotorTypes
from bearingwatch.core.errors import UserError
from bearingwatch.core.motor_test_queries import MotorTestFilter
from bearingwatch.core.motor_type import MotorType
from bearingwatch.detectors.features import AnalysisContext
from bearingwatch.outputs.view import ServiceView
from bearingwatch.pipeline.learning import BaselineLearner
from bearingwatch.pipeline.type_learning import ENOUGH_MOTORS, learn_from_recordings
from bearingwatch.service.workers import Role, Worker
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.pipelines import build_pipeline, configured_context
from bearingwatch.wiring.sources import Feed
from bearingwatch.wiring.synthetic import synthetic_source
from bearingwatch_simulator.synthetic import (
    Scenario,
    SyntheticBench,
    line_motor,
    load_scenario,
    production_line,
)
from bearingwatch_simulator.synthetic.production import LineDefect

log = logging.getLogger(__name__)

TYPE_NAME = "demo-motor"
ORIGIN = "demo line"
FIRST_MOTOR = 101  # the type is learned from those before it
# By place in each round of motors: far more than a real line makes, so that each kind soon shows.
DEFECTS: dict[int, LineDefect] = {1: "order", 4: "bearing", 7: "unbalance", 10: "dead_sensor"}
ROUND = 12
# The example `line` in about half the time, for a first verdict soon after the start.
SHORT_PROFILE = [(0, 0), (1, 0), (3, 1500), (6, 1500), (8, 3000), (11, 3000), (15, 6000), (18, 6000), (23, 0)]
CHANGE_OVER_S = 4.0  # long enough to read a verdict
POLL_S = 0.05


def line_feed(config: BenchConfig, scenario: Path | None, pace: float) -> Feed:
    """The scenario is the motors' type, and its length that of a test."""
    motor_type = load_scenario(scenario or Path("line"))
    if scenario is None:
        motor_type = _with_profile(motor_type, SHORT_PROFILE, SHORT_PROFILE[-1][0])
    if not motor_type.duration_s:
        raise UserError(f"{scenario}: a line's scenario needs duration_s, the length of a test")
    own_type = MotorType(pole_pairs=motor_type.motor.pole_pairs)
    config = config.model_copy(update={"motor_types": {TYPE_NAME: own_type} | config.motor_types})
    bench = synthetic_source(config, _at_rest(motor_type), pace)
    sequencer = partial(_worker, config, bench, motor_type)
    return Feed(
        bench, config, configured_context(config), pace, bench, lambda _: bench.truth(), None, sequencer
    )


def _worker(
    config: BenchConfig, bench: SyntheticBench, motor_type: Scenario, view: ServiceView, types: MotorTypes
) -> Worker:
    line = DemoLine(config, bench, motor_type, view, types)
    return Worker("demo line", Role.INPUT, line.run, line.stopping.set)


class DemoLine:
    """Learns the type from good motors unless it has a baseline, and then tests motors until stopped."""

    def __init__(
        self,
        config: BenchConfig,
        bench: SyntheticBench,
        motor_type: Scenario,
        view: ServiceView,
        types: MotorTypes,
    ) -> None:
        self._config, self._bench, self._type, self._view, self._types = (
            config,
            bench,
            motor_type,
            view,
            types,
        )
        self.stopping = threading.Event()

    def run(self, heartbeat: Callable[[], None]) -> None:
        if not self._types.baseline(TYPE_NAME):
            self._learn_type(heartbeat)
        tested = self._view.tests.page(MotorTestFilter(motor_type=TYPE_NAME), limit=0).total
        for place in itertools.count(tested):
            motor = line_motor(FIRST_MOTOR + place, DEFECTS.get(place % ROUND), self._type)
            begin = BeginTest(motor_id=motor.motor_id, motor_type=TYPE_NAME, end_at_standstill=False)
            # It is refused while a test that someone began by hand is running.
            while not (self.stopping.is_set() or self._view.submit(begin, ORIGIN).ok):
                self._play(CHANGE_OVER_S, heartbeat)
            self._bench.change_motor(motor.scenario)
            self._play(motor.scenario.duration_s or 0.0, heartbeat)
            if self.stopping.is_set():
                return
            self._view.submit(EndTest(motor_id=motor.motor_id), ORIGIN)
            self._bench.change_motor(_at_rest(self._type))
            self._play(CHANGE_OVER_S, heartbeat)

    def _learn_type(self, heartbeat: Callable[[], None]) -> None:
        log.info("Learning the type %s from %d good simulated motors.", TYPE_NAME, ENOUGH_MOTORS)
        context, learners = AnalysisContext(motor_type=self._types.named(TYPE_NAME)), {}
        for place, motor in enumerate(production_line(ENOUGH_MOTORS, motor_type=self._type)):
            learner = learners[motor.motor_id] = BaselineLearner()
            pipeline = build_pipeline(self._config, models=[], context=context)
            bench = SyntheticBench(motor.scenario)
            # On the line, the profile falls at any place within the windows of one second.
            bench.read(round(bench.info.sample_rate_hz * place / ENOUGH_MOTORS) + 1)
            for analysis in pipeline.run(bench.blocks()):
                if self.stopping.is_set():
                    return
                heartbeat()
                learner.add(analysis)
        self._types.learned.save(TYPE_NAME, learn_from_recordings(learners, None, True).baseline)

    def _play(self, seconds: float, heartbeat: Callable[[], None]) -> None:
        """Wait for that much signal, at any pace."""
        end = self._bench.position + seconds * self._bench.info.sample_rate_hz
        while self._bench.position < end and not self.stopping.wait(POLL_S):
            heartbeat()


def _at_rest(motor_type: Scenario) -> Scenario:
    return _with_profile(motor_type, [(0, 0)], None)


def _with_profile(scenario: Scenario, profile: list[tuple[int, int]], duration_s: float | None) -> Scenario:
    table = scenario.model_dump()
    table["speed"]["profile"], table["duration_s"] = profile, duration_s
    return Scenario.model_validate(table)
