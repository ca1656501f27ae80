"""Runs one motor's test at a time on the live signal, and ends each in exactly one record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import BaseModel, JsonValue

from bearingwatch.alarms.trip import TripLatch
from bearingwatch.bench.consumer import AnalysisConsumer, NoSignal
from bearingwatch.bench.motor_types import MotorTypes
from bearingwatch.bench.notices import Notices
from bearingwatch.bench.unit import UnitUnderTest
from bearingwatch.core.errors import UserError
from bearingwatch.core.messages import now
from bearingwatch.core.motor_test import MotorTestProgress, MotorTestRecord
from bearingwatch.core.results import SourceKind
from bearingwatch.core.stream import Gap
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.motor_test.detail import MotorTestDetail
from bearingwatch.pipeline.motor_test.run import MotorTestPlan, MotorTestRun
from bearingwatch.storage.captures import Captures
from bearingwatch.storage.journal import Journal
from bearingwatch.storage.motor_tests.store import MotorTestStore
from bearingwatch.storage.units import UnitStore

TEST_KEY = "test"
RESTARTED = "The service stopped in mid-test."


class _OpenTest(BaseModel):
    """What is stored while a test runs, so that the next run can give it a record."""

    id: str
    motor_id: str
    type_name: str | None
    started: datetime


@dataclass(frozen=True)
class MotorTestSetup:
    """What all tests of one run of the service have in common."""

    bench: str
    source: SourceKind
    delay_s: float
    settings: Mapping[str, JsonValue]
    end_at_standstill: bool


class MotorTests(AnalysisConsumer):
    """The analysis thread drives it. Any thread may read `progress` and `last`."""

    def __init__(
        self,
        setup: MotorTestSetup,
        unit: UnitUnderTest,
        types: MotorTypes,
        trip: TripLatch,
        captures: Captures,
        store: MotorTestStore,
        units: UnitStore,
        journal: Journal,
        notices: Notices,
    ) -> None:
        self._setup, self._unit, self._types, self._trip = setup, unit, types, trip
        self._captures, self._store, self._journal, self._notices = captures, store, journal, notices
        self._units = units
        self._run: MotorTestRun | None = None
        self._ends_at_standstill = False
        self.progress: MotorTestProgress | None = None
        self.last = next(reversed(journal.read(MotorTestRecord, 1) + journal.unstored(MotorTestRecord)), None)
        if left_open := journal.saved.get(TEST_KEY):
            self._close_left_open(_OpenTest.model_validate_json(left_open))

    def check_idle(self) -> None:
        if self.progress:
            raise UserError(f"the test of {self.progress.motor_id} is running; send end_test first")

    def plan(self, motor_id: str, type_name: str | None) -> MotorTestPlan:
        """It changes nothing. `UserError` says why this test cannot begin."""
        self.check_idle()
        motor_type = None if type_name is None else self._types.named(type_name)
        # As in `judge`: never the motor's own baseline, nor one that is borrowed from the last motor.
        baseline = self._unit.configured_baseline if type_name is None else self._types.baseline(type_name)
        if baseline and (problem := self._unit.misfit(baseline)):
            raise UserError(problem)
        setup = self._setup
        return MotorTestPlan(
            setup.bench,
            setup.source,
            now(),
            motor_id,
            type_name,
            motor_type,
            baseline,
            setup.delay_s,
            setup.settings,
        )

    def begin(self, plan: MotorTestPlan, end_at_standstill: bool | None) -> None:
        """The plan's motor is the unit under test by now."""
        self._run = MotorTestRun(plan)
        self._ends_at_standstill = (
            self._setup.end_at_standstill if end_at_standstill is None else end_at_standstill
        )
        self._unit.enter_test(plan)
        self._captures.forget()
        begun = _OpenTest(id=plan.id, motor_id=plan.motor_id, type_name=plan.type_name, started=plan.started)
        self._journal.write(state={TEST_KEY: begun.model_dump_json()})
        self.progress = self._run.progress()

    def end(self, close_window: Callable[[], None], abort_reason: str | None) -> MotorTestRecord:
        """`close_window` hands over the signal that has not filled a window yet."""
        if not (run := self._run):
            last = f"; the last, of {self.last.motor_id}, has the record {self.last.id}" if self.last else ""
            raise UserError(f"no test is running{last}")
        self._ends_at_standstill = False
        close_window()
        if abort_reason:
            run.interrupt(abort_reason)
        return self._finish(run)

    def on_analysis(self, analysis: Analysis) -> None:
        if not (run := self._run):
            return
        if run.add(analysis):
            self._captures.hold()
        self._check_trip(run)
        self.progress = run.progress()
        if self._ends_at_standstill and run.has_stopped:
            self._finish(run)

    def on_gap(self, gap: Gap) -> None:
        if gap.lost or gap.fault or (self.progress and self.progress.duration_s):
            self._interrupt(f"The signal was broken: {gap.reason.rstrip('.')}.")

    def on_no_signal(self, no_signal: NoSignal) -> None:
        if not no_signal.is_starting:
            self._interrupt(no_signal.results[0].reason)

    def on_end(self) -> None:
        if run := self._run:
            run.interrupt(RESTARTED)
            self._finish(run)

    def _interrupt(self, reason: str) -> None:
        if self._run:
            self._run.interrupt(reason)
            self.progress = self._run.progress()

    def _check_trip(self, run: MotorTestRun) -> None:
        if (trip := self._trip.state).tripped and trip.time >= run.plan.started:
            run.interrupt(f"The bench tripped. {trip.reason}")

    def _finish(self, run: MotorTestRun) -> MotorTestRecord:
        self._check_trip(run)
        detail, changes = run.finish(), dict[str, object]()
        if detail.record.verdict == "fail":
            try:
                changes["capture"] = self._captures.save_held(detail.record.causes[0].channel)
            except UserError as error:
                changes["notes"] = [*detail.record.notes, f"Its raw signal was not saved: {error}."]
        self._captures.release_held()
        record = self._publish(detail, changes)
        self._run, self.progress = None, None
        self._unit.leave_test()
        return record

    def _close_left_open(self, test: _OpenTest) -> None:
        if judged := self._store.record(test.id):  # it was killed between the two stores
            self._announce(judged)
            return
        setup = self._setup
        plan = MotorTestPlan(setup.bench, setup.source, test.started, test.motor_id, test.type_name)
        run = MotorTestRun(replace(plan, id=test.id, settings=setup.settings))
        run.interrupt(RESTARTED)
        detail = run.finish()
        # Nothing is known of what it ran, so that is its only reason.
        self._publish(detail, {"reasons": [RESTARTED], "causes": detail.record.causes[:1], "notes": []})

    def _publish(self, detail: MotorTestDetail, changes: Mapping[str, object]) -> MotorTestRecord:
        sequence = self._journal.next_sequence(MotorTestRecord)
        record = detail.record.model_copy(update={**changes, "sequence": sequence})
        self._store.add(detail.model_copy(update={"record": record}))
        self._announce(record)
        return record

    def _announce(self, record: MotorTestRecord) -> None:
        self.last = record
        self._journal.write([record], {TEST_KEY: None})
        with self._units.editing(record.motor_id) as state:
            state.add_test(record)
        self._units.write_soon()
        self._notices.info("test", describe_verdict(record))


def describe_verdict(record: MotorTestRecord) -> str:
    return " ".join([f"The verdict on {record.motor_id} is {record.verdict}.", *record.reasons[:1]])
