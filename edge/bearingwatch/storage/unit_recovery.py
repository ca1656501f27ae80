"""Gives units their records back from trends, events and tests: after an upgrade, or a lost units.sqlite."""

from collections.abc import Iterable

from bearingwatch.core.evidence import Envelope
from bearingwatch.core.messages import TrendPoint
from bearingwatch.core.motor_test import MotorTestRecord
from bearingwatch.core.results import Result, SourceKind
from bearingwatch.core.sustained import SUSTAINED_S
from bearingwatch.storage.journal import Journal
from bearingwatch.storage.trends import Trends
from bearingwatch.storage.units import UnitStore

STEP_S = 600  # the coarsest tier of the first release
REASON = "This is the worst verdict in the unit's trend. No more was kept of that time."


def recover_units(
    units: UnitStore,
    trends: Trends,
    journal: Journal,
    tests: Iterable[MotorTestRecord],
    bench: str,
    source: SourceKind,
) -> None:
    """A trend has each step's worst verdict, but not how long it held. So each is taken as sustained."""
    for event in journal.active_events():
        with units.editing(event.motor_id) as state:
            state.add_event(event)
            state.first_seen, state.last_seen = min(state.first_seen, event.time), event.time
    for motor_id, channel, point in trends.points(STEP_S):
        if point.auxiliary_rms is not None:
            continue
        with units.editing(motor_id) as state:
            state.add_result(_as_result(point, bench, source, motor_id, channel))
            state.first_seen = min(state.first_seen, point.time)
    for record in tests:
        with units.editing(record.motor_id) as state:
            state.add_test(record)
    units.write_soon()


def _as_result(
    point: TrendPoint, bench: str, source: SourceKind, motor_id: str | None, channel: str
) -> Result:
    is_stopped = point.severity == "unknown" and point.rpm == 0
    return Result(
        bench=bench,
        source=source,
        motor_id=motor_id,
        channel=channel,
        time=point.time,
        duration_s=SUSTAINED_S,
        rpm=point.rpm,
        speed_state="stopped" if is_stopped else "unknown",
        unassessed_cause="stopped" if is_stopped else None,
        condition=point.condition,
        severity=point.severity,
        reason=REASON,
        envelope=Envelope(condition="not_assessed", reason=REASON),
    )
