"""Builds the service's two lower groups of parts: its storage, and the bench's state on top of that."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from bearingwatch.alarms.manager import AlarmManager
from bearingwatch.alarms.settings import TripSettings
from bearingwatch.alarms.trip import TripLatch
from bearingwatch.alarms.trip_line import TripLineDriver
from bearingwatch.alarms.trip_rules import TripRules
from bearingwatch.bench.baseline_choice import BaselineChooser
from bearingwatch.bench.commands import alarms, baseline, capture, motor_test, simulator, trip, unit
from bearingwatch.bench.commands.command import Command, Handler
from bearingwatch.bench.consumer import AnalysisConsumer
from bearingwatch.bench.events import TRIP_KEY, EventPublisher
from bearingwatch.bench.history import HistoryRecorder
from bearingwatch.bench.learning import BaselineLearning
from bearingwatch.bench.motor_tests import MotorTests, MotorTestSetup
from bearingwatch.bench.motor_types import MotorTypes
from bearingwatch.bench.notices import Notices, Problems
from bearingwatch.bench.protection import Protection
from bearingwatch.bench.type_learning import TypeLearning
from bearingwatch.bench.unit import UnitUnderTest
from bearingwatch.bench.wear_captures import WearCaptures
from bearingwatch.core.errors import UserError
from bearingwatch.core.messages import Event, Notice, Publish, Trip
from bearingwatch.core.motor_test import MotorTestRecord
from bearingwatch.core.results import Result
from bearingwatch.core.stream import StreamInfo
from bearingwatch.pipeline.pipeline import Pipeline, Timer
from bearingwatch.service.workers import Role, Worker
from bearingwatch.storage.baselines import BaselineStore
from bearingwatch.storage.capture_folder import CaptureFolder
from bearingwatch.storage.captures import Captures
from bearingwatch.storage.journal import MAX_NOTICES, Journal
from bearingwatch.storage.motor_tests.reader import MotorTestReader
from bearingwatch.storage.motor_tests.store import MotorTestStore
from bearingwatch.storage.readout import Selection, motor_tests
from bearingwatch.storage.state_folder import StateFolder
from bearingwatch.storage.trends import Trends
from bearingwatch.storage.trip_file import TripFile
from bearingwatch.storage.unit_recovery import recover_units
from bearingwatch.storage.units import UnitStore
from bearingwatch.wiring.card import Card
from bearingwatch.wiring.config import BenchConfig, state_root
from bearingwatch.wiring.motor_types import recorded_settings
from bearingwatch.wiring.sources import Feed

log = logging.getLogger(__name__)


class StorageParts:
    """The state folder, what is kept in it, and the notices, which need nothing else."""

    def __init__(self, feed: Feed, afresh: bool, cleanup: ExitStack) -> None:
        config, source = feed.config, feed.source.info.source
        self.folder = folder = StateFolder(state_root(config), config.bench, source, afresh)
        cleanup.callback(folder.close)
        kept = config.storage.max_events
        self.journal = Journal(folder.path, {Event: kept, MotorTestRecord: kept, Notice: MAX_NOTICES})
        cleanup.callback(self.journal.release)
        self.captures = CaptureFolder(folder, config.storage)
        self.trends = Trends(folder.path, lambda: not self.captures.is_disk_full())
        cleanup.callback(self.trends.release)
        self.units = UnitStore(folder.path, source)
        cleanup.callback(self.units.release)
        self.trip_file = TripFile(folder.path)
        self.baselines = BaselineStore(folder.path / "baselines", "unit")
        self.type_baselines = BaselineStore(folder.path / "motor-types", "type")
        self.notices = Notices(config.bench, source, self.journal)
        self.problems = Problems(self.notices)
        self.tests = MotorTestStore(folder.path, self.journal, partial(self.notices.warn, "test"))
        cleanup.callback(self.tests.release)
        if self.units.was_empty:
            tests = motor_tests(folder.path, Selection())
            recover_units(self.units, self.trends, self.journal, tests, config.bench, source)
        self.test_reader = MotorTestReader(folder.path)
        self.stores = self.journal, self.tests, self.trip_file, self.units, self.trends
        self.workers = [
            Worker("trends", Role.STORAGE, self.trends.run, self.trends.close),
            Worker("units", Role.STORAGE, self.units.run, self.units.close),
            Worker("tests", Role.STORAGE, self.tests.run, self.tests.close),
            Worker("trip file", Role.TRANSPORT, self.trip_file.run, self.trip_file.close),
            Worker("journal", Role.TRANSPORT, self.journal.run, self.journal.close),
        ]


class BenchParts:
    """The unit under test, its alarms, the trip, and the commands that act on them."""

    def __init__(
        self, feed: Feed, storage: StorageParts, pipeline: Pipeline, publish: Publish, timer: Timer
    ) -> None:
        config, journal, notices = feed.config, storage.journal, storage.notices
        self._controls = feed.controls
        self.types = MotorTypes(config.motor_types, storage.type_baselines)
        chooser = BaselineChooser(
            storage.baselines, feed.context.baseline, config.diagnosis.baseline, self.types
        )
        self.unit = UnitUnderTest(
            feed.context.motor_id,
            feed.recorded_source,
            chooser,
            self.types,
            storage.baselines,
            storage.units,
            journal,
            storage.problems,
        )
        self.captures = Captures(
            storage.captures,
            config.storage,
            partial(_capture_header, config, self.unit),
            lambda message, ok: (notices.info if ok else notices.warn)("capture", message),
        )
        self.alarms = AlarmManager(
            config.alarms,
            config.bench,
            feed.source.info.source,
            journal.saved,
            self.unit.motor_id,
            partial(_capture_alarm, self.captures),
        )
        self._pipeline = pipeline
        self.history = HistoryRecorder(storage.trends, storage.units, pipeline.history, self.not_assessed)
        events = EventPublisher(self.alarms, journal, storage.trip_file, publish, self.history.add_events)
        self.trip = TripLatch(_trip_at_start(feed, storage), lambda: self.unit.motor_id, events.publish_trip)
        if config.trip.enabled:
            events.publish_trip(self.trip.state, None)  # which also mends a copy of it that was lost
        else:
            publish([self.trip.state])
        self.trip_line = _trip_line(feed, self.trip)
        rules = TripRules(config.trip, self.trip, self.alarms, feed.source.info.speed_is_measured)
        self.protection = Protection(
            self.alarms, self.trip, rules, self.captures, storage.captures, events, timer
        )
        self.wear_captures = WearCaptures(self.captures, storage.units, config.storage.capture_every_h)
        self.learning = BaselineLearning(self.unit, self.alarms, journal, notices)
        setup = MotorTestSetup(
            config.bench,
            # As in `judge`: simulated data never passes for real.
            "synthetic" if feed.recorded_source == "synthetic" else feed.source.info.source,
            config.alarms.on_delay_s,
            recorded_settings(config, [each for each in pipeline.models if each.own]),
            config.tests.end_at_standstill,
        )
        self.tests = MotorTests(
            setup,
            self.unit,
            self.types,
            self.trip,
            self.captures,
            storage.tests,
            storage.units,
            journal,
            notices,
        )
        self.type_learning = TypeLearning(self.types, storage.test_reader)

    def not_assessed(self, info: StreamInfo, reason: str) -> list[Result]:
        """For the present unit, now."""
        return self._pipeline.not_assessed(info, time.time(), reason, self.unit.context)

    def handlers(
        self, consumers: Sequence[AnalysisConsumer], close_window: Callable[[], None]
    ) -> dict[type[Command], Handler]:
        """Each command's handler, with the parts that it needs."""
        return {
            alarms.Acknowledge: partial(alarms.acknowledge, self.unit, self.alarms),
            alarms.Shelve: partial(alarms.shelve, self.unit, self.alarms),
            baseline.LearnBaseline: partial(baseline.learn_baseline, self.unit, self.learning),
            baseline.RestoreBaseline: partial(baseline.restore_baseline, self.unit, self.learning),
            capture.Capture: partial(capture.capture, self.captures, self.alarms),
            motor_test.BeginTest: partial(
                motor_test.begin_test, self.tests, self.unit, consumers, close_window
            ),
            motor_test.EndTest: partial(motor_test.end_test, self.tests, self.unit, close_window),
            motor_test.LearnMotorType: partial(motor_test.learn_motor_type, self.type_learning),
            motor_test.RestoreMotorType: partial(motor_test.restore_motor_type, self.types),
            simulator.InjectFault: partial(simulator.inject_fault, self._controls),
            simulator.InjectMachineFault: partial(simulator.inject_machine_fault, self._controls),
            simulator.SetSpeed: partial(simulator.set_speed, self._controls),
            trip.ResetTrip: partial(trip.reset_trip, self.trip),
            unit.NameUnit: partial(unit.name_unit, self.tests, self.unit, consumers),
        }


def check_trip(settings: TripSettings, info: StreamInfo) -> None:
    """Refuse a limit that this source could never pass."""
    if settings.enabled and settings.overspeed_rpm and info.speed_sensor not in ("pulses", "readings"):
        raise UserError(
            "trip.overspeed_rpm needs a tach, a counter or a serial meter, and this source has none"
        )
    if settings.enabled and settings.rms_g and not all(channel.units_known for channel in info.channels):
        raise UserError("trip.rms_g needs a signal in g, and this one's units are unknown; give --units")


def _trip_at_start(feed: Feed, storage: StorageParts) -> Trip:
    settings, source = feed.config.trip, feed.source.info.source
    standing = (
        storage.trip_file.standing_trip(storage.journal.saved.get(TRIP_KEY)) if settings.enabled else None
    )
    drives_line = settings.enabled and bool(settings.line) and source == "nidaq"
    if settings.enabled and settings.line and not drives_line:
        log.warning("The trip line %s is left alone: only a real card's signal drives it.", settings.line)
    start = standing or Trip(bench=feed.config.bench, source=source)
    return start.model_copy(update={"enabled": settings.enabled, "blind": False, "drives_line": drives_line})


def _trip_line(feed: Feed, latch: TripLatch) -> TripLineDriver | None:
    settings = feed.config.trip
    if not (latch.state.drives_line and settings.line):
        return None
    assert isinstance(feed.source, Card)
    return TripLineDriver(feed.source.trip_line(settings.line, settings.toggle_hz), latch)


def _capture_header(config: BenchConfig, under_test: UnitUnderTest) -> dict[str, Any]:
    """All that a capture needs to give the same verdict later."""
    motor_type = under_test.context.motor_type
    pole_pairs = (motor_type and motor_type.pole_pairs) or config.machine.pole_pairs
    return {
        "motor_id": under_test.motor_id,
        "machine": config.machine.model_copy(update={"pole_pairs": pole_pairs}),
        "diagnosis": config.diagnosis,
        "baseline": under_test.context.baseline,
        "properties": {"bench": config.bench},
    }


def _capture_alarm(captures: Captures, channel: str, alarm: str) -> str | None:
    with suppress(UserError):  # a capture that is lost has been counted and reported
        return captures.request(f"{alarm} alarm", channel, is_automatic=True)
    return None
