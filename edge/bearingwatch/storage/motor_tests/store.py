"""Writes each test's record and detail."""

import sqlite3
import threading
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from bearingwatch.core.files import write_whole
from bearingwatch.core.motor_test import MotorTestRecord, MotorVerdict
from bearingwatch.pipeline.motor_test.detail import MotorTestDetail
from bearingwatch.storage.database import open_database, opening
from bearingwatch.storage.journal import Journal
from bearingwatch.storage.journal_file import WRITE_TIMEOUT_MS
from bearingwatch.storage.motor_tests.reader import MotorTestReader
from bearingwatch.storage.motor_tests.tables import (
    MIGRATIONS,
    insert_detail,
    insert_record,
    pack_detail,
    unpack_detail,
)

RETRY_S = 1.0
MAX_UNWRITTEN_BYTES = 64 * 2**20  # of details, held in memory while the disk refuses them
RECORDS_IN_A_READ = 100


@dataclass
class _Unwritten:
    record: MotorTestRecord
    detail: bytes | None
    is_settled: bool = False  # the database has refused it, and it is as safe as it can be made


class MotorTestStore:
    """Any thread may use it; only `run` waits for the disk.

    Each record is in the journal too, as the outputs' outbox, and that has room in reserve. So what this
    file lacks after a crash is copied from there. A detail that it refuses waits in a file of its own.
    `report` is given a sentence for each detail that is lost.
    """

    def __init__(self, folder: Path, journal: Journal, report: Callable[[str], None]) -> None:
        self._reader, self._spill, self._report = MotorTestReader(folder), folder / "unstored-tests", report
        self._changed, self._closing = threading.Condition(), False
        self._unwritten: dict[str, _Unwritten] = {}  # by id, oldest first
        self.problem: str | None = None
        self.counts = Counter[tuple[str | None, MotorVerdict]]()  # by type; replaced, never changed
        with opening(self._reader.path):
            self._db = open_database(self._reader.path, MIGRATIONS, "WAL")
            self._db.executescript(f"PRAGMA synchronous = FULL; PRAGMA busy_timeout = {WRITE_TIMEOUT_MS}")
            self._recover(journal)

    def add(self, detail: MotorTestDetail) -> None:
        record, packed = detail.record, pack_detail(detail)
        with self._changed:
            has_room = sum(len(each.detail or b"") for each in self._unwritten.values()) < MAX_UNWRITTEN_BYTES
            self._unwritten[record.id] = _Unwritten(record, packed if has_room else None)
            self.counts = self.counts + Counter([(record.motor_type, record.verdict)])
            self._changed.notify_all()
        if not has_room:
            self._report(f"The tracks of {record.motor_id}'s test are lost; only its record is kept.")

    def record(self, test_id: str) -> MotorTestRecord | None:
        waiting = self._unwritten.get(test_id)
        return waiting.record if waiting else self._reader.record(test_id)

    def detail(self, test_id: str) -> MotorTestDetail | None:
        waiting = self._unwritten.get(test_id)
        return unpack_detail(waiting.detail) if waiting and waiting.detail else self._reader.detail(test_id)

    def sync(self, timeout_s: float) -> None:
        """Wait until all that was added is on disk, or cannot be."""
        with self._changed:
            self._changed.wait_for(self._is_settled, timeout_s)

    def run(self, heartbeat: Callable[[], None]) -> None:
        try:
            while True:
                heartbeat()
                closing = self._closing
                self._write()
                if closing:
                    break
                with self._changed:
                    self._changed.wait_for(lambda: self._closing or not self._is_settled(), RETRY_S)
            for each in self._unwritten.values():
                if each.detail and not self._spill_path(each).exists():
                    self._report(f"The tracks of {each.record.motor_id}'s test are lost: the disk is full.")
        finally:
            self.release()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def release(self) -> None:
        self._db.close()

    def _is_settled(self) -> bool:
        return all(each.is_settled for each in self._unwritten.values())

    def _recover(self, journal: Journal) -> None:
        missing: list[MotorTestRecord] = []
        while page := journal.read(
            MotorTestRecord, RECORDS_IN_A_READ, missing[-1].sequence if missing else None
        ):
            lacking = [each for each in page if not self._has(each.id)]
            missing += lacking
            if len(lacking) < len(page):
                break
        records = [*reversed(missing), *journal.unstored(MotorTestRecord)]
        self._unwritten = {each.id: _Unwritten(each, None) for each in records}
        for path in sorted(self._spill.glob("*.zlib"), key=lambda each: each.stat().st_mtime):
            with suppress(OSError, zlib.error, ValidationError):
                record = unpack_detail(packed := path.read_bytes()).record
                self._unwritten[record.id] = _Unwritten(record, packed)

    def _has(self, test_id: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM tests WHERE id = ?", [test_id]).fetchone())

    def _write(self) -> None:
        with self._changed:
            waiting = list(self._unwritten.values())
        try:
            # The records first: they may fit where their details do not.
            with self._db as db:
                for each in waiting:
                    insert_record(db, each.record)
            with self._db as db:
                for each in waiting:
                    if each.detail:
                        insert_detail(db, each.record.id, each.detail)
        except sqlite3.DatabaseError as error:
            self.problem = f"Test records wait, because {self._reader.path.name} refuses them: {error}."
            self._set_aside(waiting)
            return
        self.problem = None
        for each in waiting:
            with suppress(OSError):
                self._spill_path(each).unlink()
        with self._changed:
            for each in waiting:
                del self._unwritten[each.record.id]
            self._changed.notify_all()

    def _set_aside(self, waiting: list[_Unwritten]) -> None:
        for each in waiting:
            with suppress(OSError):  # tried again in the next round
                if each.detail and not self._spill_path(each).exists():
                    self._spill.mkdir(exist_ok=True)
                    write_whole(self._spill_path(each), each.detail)
            with self._changed:
                each.is_settled = True
                self._changed.notify_all()

    def _spill_path(self, test: _Unwritten) -> Path:
        return self._spill / f"{test.record.id}.zlib"
