"""Levels and verdicts over time, in SQLite."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bearingwatch.core.messages import AllUnits, TrendPoint, UnitFilter
from bearingwatch.core.results import PARTS, Result
from bearingwatch.core.severity import Severity
from bearingwatch.storage.database import UNNAMED, open_database, reading

# Seconds in a step, and how many steps are kept: an hour, a week, 90 days and ten years. A new step takes the
# slot of the oldest, so the file cannot outgrow its bound whatever the clock does.
TIERS = {1: 3600, 60: 7 * 1440, 600: 90 * 144, 21_600: 3650 * 4}
_V1_LEVELS = ("rpm", "rms_g", "peak_g", "kurtosis", "velocity_rms_mm_s", "fault_score")
# A part's column is the RMS of its impacts, in g. An auxiliary has its own rows, with only the last column.
LEVELS = (*_V1_LEVELS, "growth_db", *PARTS, "current_unbalance_percent", "auxiliary_rms")
# Part of the file's format, so they never change. Where a step merges results, the highest code wins.
_STORED_CODES: dict[Severity, int] = {"unknown": 0, "ok": 1, "warning": 2, "danger": 3}
_SEVERITY_OF_CODE = {code: severity for severity, code in _STORED_CODES.items()}
_HIGHEST = ", ".join(f"max({column})" for column in ("verdict", *LEVELS))
_MERGE = "ON CONFLICT (channel, step_s, slot, motor_id) DO UPDATE SET " + ", ".join(
    f"{c} = coalesce(max({c}, excluded.{c}), {c}, excluded.{c})" for c in ("verdict", *LEVELS)
)
MIGRATIONS = [
    f"""
    CREATE TABLE trends (
        channel TEXT, step_s INTEGER, slot INTEGER, time INTEGER, motor_id TEXT, verdict TEXT,
        {", ".join(f"{level} REAL" for level in _V1_LEVELS)}, PRIMARY KEY (channel, step_s, slot)
    ) WITHOUT ROWID
    """,
    # Version 1 had no unit in its key, so a unit lost each step that it shared with the next one.
    # The finer tiers may still hold those steps, and give them back.
    f"""
    ALTER TABLE trends RENAME TO old;
    CREATE TABLE trends (
        channel TEXT, step_s INTEGER, slot INTEGER, time INTEGER, motor_id TEXT, verdict TEXT,
        {", ".join(f"{level} REAL" for level in LEVELS)}, PRIMARY KEY (channel, step_s, slot, motor_id)
    ) WITHOUT ROWID;
    INSERT INTO trends (channel, step_s, slot, time, motor_id, verdict, {", ".join(_V1_LEVELS)})
        SELECT channel, step_s, slot, time, coalesce(motor_id, ''), verdict, {", ".join(_V1_LEVELS)} FROM old;
    DROP TABLE old;
    """
    + "".join(
        f"""
        INSERT INTO trends
            SELECT channel, {step_s}, time / {step_s} % {kept}, time - time % {step_s}, motor_id, {_HIGHEST}
            FROM trends WHERE step_s < {step_s} GROUP BY channel, motor_id, time / {step_s}
            {_MERGE} WHERE time = excluded.time;
        """
        for step_s, kept in list(TIERS.items())[1:]
    )
    + """
    CREATE TRIGGER reuse_slot BEFORE INSERT ON trends BEGIN
        DELETE FROM trends
        WHERE channel = new.channel AND step_s = new.step_s AND slot = new.slot AND time != new.time;
    END
    """,
]
UPSERT = f"INSERT INTO trends VALUES ({', '.join('?' * (6 + len(LEVELS)))}) {_MERGE}"
WRITE_EVERY_S = 2.0
MAX_UNWRITTEN = 20_000
MAX_POINTS = 1000


class Trends:
    """Only `run` waits for the disk. Results that find the queue or the disk full are dropped and counted."""

    def __init__(self, folder: Path, has_room: Callable[[], bool]) -> None:
        self._path, self._has_room = folder / "trends.sqlite", has_room
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._unwritten: list[tuple[Any, ...]] = []
        self._db: sqlite3.Connection | None = None
        self.problem: str | None = None
        self.dropped = 0
        with suppress(sqlite3.DatabaseError):  # `run` tries again, and reports it
            self._open()

    def add(self, results: Iterable[Result]) -> None:
        results = list(results)
        rows = [*map(_row, results), *(row for first in results[:1] for row in _auxiliary_rows(first))]
        with self._lock:
            if len(self._unwritten) < MAX_UNWRITTEN:
                self._unwritten += rows
            else:
                self.dropped += len(rows)

    def run(self, heartbeat: Callable[[], None]) -> None:
        try:
            self._write()
            while not self._closing.wait(WRITE_EVERY_S):
                heartbeat()
                self._write()
            self._write()
        finally:
            self.release()

    def close(self) -> None:
        self._closing.set()

    def read(self, channel: str, since: datetime, unit: UnitFilter) -> list[TrendPoint]:
        """From the finest tier that reaches back as far as there is anything to show."""
        if not self._db:
            return []
        of_unit = "" if isinstance(unit, AllUnits) else "AND motor_id = :unit"
        rows = f"FROM trends WHERE channel = :channel AND step_s = :step AND time > :since - :step {of_unit}"
        values: dict[str, Any] = {"channel": channel, "unit": unit or UNNAMED, "since": since.timestamp()}
        with reading(self._path) as db:
            # From coarse to fine, as each tier tells more exactly where the trend starts.
            for step_s, kept in reversed(TIERS.items()):
                if "step" in values and time.time() - values["since"] > step_s * (kept + 1):
                    break
                span = db.execute(f"SELECT min(time), max(time) {rows}", values | {"step": step_s})
                first, last = span.fetchone()
                if first is None and values["since"] == since.timestamp():
                    return []  # a coarser step may have reached into this time, but none of its results did
                if first is None:
                    break  # a step of the clock has overwritten this tier
                width_s = step_s * (1 + (last - first) // (step_s * MAX_POINTS))
                values |= {"step": step_s, "since": max(first, values["since"]), "width": width_s}
            query = f"SELECT min(time), {_HIGHEST} {rows} GROUP BY time / :width ORDER BY 1"
            return [_point(*row) for row in db.execute(query, values)]

    def points(self, step_s: int) -> Iterator[tuple[str | None, str, TrendPoint]]:
        """All of one tier, oldest first, each with its unit and channel."""
        if self._db:
            columns = f"motor_id, channel, time, verdict, {', '.join(LEVELS)}"
            with reading(self._path) as db:
                query = f"SELECT {columns} FROM trends WHERE step_s = ? ORDER BY time"
                for unit, channel, *row in db.execute(query, [step_s]):
                    yield unit or None, channel, _point(*row)

    def release(self) -> None:
        if self._db:
            self._db.close()

    def _write(self) -> None:
        with self._lock:
            rows, self._unwritten = self._unwritten, []
        try:
            if self._has_room():
                with self._db or self._open() as db:
                    db.executemany(UPSERT, _in_every_tier(rows))
                rows, self.problem = [], None
        except sqlite3.DatabaseError as error:
            self.problem = f"Trends cannot be stored in {self._path.name}: {error}."
        with self._lock:
            self.dropped += len(rows)

    def _open(self) -> sqlite3.Connection:
        self._db = db = open_database(self._path, MIGRATIONS, "WAL")
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000")
        with db:  # a channel that was removed has no new steps to push its old ones out
            oldest = time.time() - max(TIERS) * TIERS[max(TIERS)]
            gone = "SELECT channel FROM trends GROUP BY channel HAVING max(time) < ?"
            db.execute(f"DELETE FROM trends WHERE channel IN ({gone})", [oldest])
        return db


def split_verdict(verdict: str) -> tuple[str, Severity]:
    """The condition and the severity of a stored step."""
    code, condition = verdict.split()
    return condition, _SEVERITY_OF_CODE[int(code)]


def _point(at: int, verdict: str, *levels: float | None) -> TrendPoint:
    condition, severity = split_verdict(verdict)
    values = dict(zip(LEVELS, levels, strict=True))
    by_part = {part: rms_g for part in PARTS if (rms_g := values.pop(part)) is not None}
    fields = {"time": datetime.fromtimestamp(at, UTC), "severity": severity}
    return TrendPoint.model_validate(values | fields | {"condition": condition, "fault_rms_g": by_part})


def _row(result: Result) -> tuple[Any, ...]:
    levels = result.levels
    rms_by_part = {fault.condition: fault.rms_g for fault in result.faults if fault.rms_g is not None}
    return (
        result.channel,
        int(result.time.timestamp()),
        result.motor_id or UNNAMED,
        # The severity's code comes first, so that the greatest text is the worst verdict.
        f"{_STORED_CODES[result.severity]} {result.condition}",
        result.rpm,
        levels.rms_g,
        levels.peak_g,
        levels.kurtosis,
        levels.velocity_rms_mm_s,
        result.faults[0].score if result.faults else None,
        result.wear.growth_db if result.wear and not result.wear.stale else None,
        *map(rms_by_part.get, PARTS),
        result.currents.unbalance_percent if result.currents else None,
        None,
    )


def _auxiliary_rows(result: Result) -> Iterator[tuple[Any, ...]]:
    """Every channel's result has the same auxiliaries. They get no verdict."""
    when, verdict = int(result.time.timestamp()), f"{_STORED_CODES['unknown']} not_assessed"
    for name, rms in result.auxiliaries_rms.items():
        if rms is not None:
            yield name, when, result.motor_id or UNNAMED, verdict, *[None] * (len(LEVELS) - 1), rms


def _in_every_tier(rows: list[tuple[Any, ...]]) -> Iterable[tuple[Any, ...]]:
    for step_s, kept in TIERS.items():
        for channel, at, *values in rows:
            yield channel, step_s, at // step_s % kept, at - at % step_s, *values
