"""Reads stored tests, in the service or beside it. It never holds up the writer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bearingwatch.core.motor_test import VERDICT_CODES, MotorTestRecord
from bearingwatch.core.motor_test_queries import (
    MotorTestFilter,
    MotorTestPage,
    MotorTestStatistics,
    ReasonCount,
)
from bearingwatch.pipeline.motor_test.detail import MotorTestDetail
from bearingwatch.storage.database import reading
from bearingwatch.storage.motor_tests.tables import FILE_NAME, unpack_detail

MAX_PAGE = 1000
MAX_SEARCH_WORDS = 10
COMMONEST_REASONS = 20
EVERY_TEST = MotorTestFilter()


class MotorTestReader:
    """Any thread may use it. `folder` is a state folder in which a service has run."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def page(self, wanted: MotorTestFilter = EVERY_TEST, limit: int = 100, offset: int = 0) -> MotorTestPage:
        where, values = _condition(wanted)
        numbers = f"SELECT number FROM tests WHERE {where} ORDER BY number DESC LIMIT ? OFFSET ?"
        query = f"SELECT payload FROM records WHERE number IN ({numbers}) ORDER BY number DESC"
        with reading(self.path) as db:
            db.execute("BEGIN")  # so that the page and the total agree
            (total,) = db.execute(f"SELECT count(*) FROM tests WHERE {where}", values).fetchone()
            bounds = max(0, min(limit, MAX_PAGE)), max(0, min(offset, total))
            rows = db.execute(query, [*values, *bounds]).fetchall()
        return MotorTestPage(
            tests=[MotorTestRecord.model_validate_json(each) for (each,) in rows], total=total
        )

    def record(self, test_id: str) -> MotorTestRecord | None:
        payload = self._payload("records", test_id)
        return MotorTestRecord.model_validate_json(payload) if payload else None

    def detail(self, test_id: str) -> MotorTestDetail | None:
        """None also for a test of which only the record could be kept."""
        payload = self._payload("details", test_id)
        return unpack_detail(payload) if payload else None

    def latest_of_motors(self, motor_type: str) -> Iterator[tuple[str, str]]:
        """The id and the verdict of each motor's last valid test, newest first."""
        query = """SELECT id, verdict, motor_id FROM tests NOT INDEXED
            WHERE motor_type = ? AND verdict != 'invalid' ORDER BY number DESC"""
        seen = set()
        with reading(self.path) as db:
            for test_id, verdict, motor_id in db.execute(query, [motor_type]):
                if motor_id not in seen:
                    seen.add(motor_id)
                    yield test_id, verdict

    def statistics(self, wanted: MotorTestFilter = EVERY_TEST) -> MotorTestStatistics:
        where, values = _condition(wanted)
        verdicts = f"SELECT verdict, count(*) FROM tests WHERE {where} GROUP BY verdict"
        # The lowest bit says whether it passed, so min and max give a motor's first and last verdict.
        outcome = "2 * number + (verdict = 'pass')"
        yields = f"""SELECT count(*), avg(first % 2), avg(last % 2) FROM (
            SELECT min({outcome}) AS first, max({outcome}) AS last FROM tests
            WHERE {where} AND verdict != 'invalid' GROUP BY motor_type, motor_id)"""
        reasons = f"""SELECT subject, verdict, count(*) FROM causes
            WHERE number IN (SELECT number FROM tests WHERE {where} AND verdict != 'pass')
            GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT {COMMONEST_REASONS}"""
        with reading(self.path) as db:
            db.execute("BEGIN")
            motors, first_pass_yield, final_yield = db.execute(yields, values).fetchone()
            return MotorTestStatistics(
                verdicts=dict.fromkeys(VERDICT_CODES, 0) | dict(db.execute(verdicts, values)),
                motors=motors,
                first_pass_yield=first_pass_yield,
                final_yield=final_yield,
                reasons=[
                    ReasonCount(subject=subject, verdict=verdict, tests=count)
                    for subject, verdict, count in db.execute(reasons, values)
                ],
            )

    def _payload(self, table: str, test_id: str) -> Any:
        query = f"SELECT payload FROM tests JOIN {table} USING (number) WHERE id = ?"
        with reading(self.path) as db:
            return next((payload for (payload,) in db.execute(query, [test_id])), None)


def _condition(wanted: MotorTestFilter) -> tuple[str, list[object]]:
    given: dict[str, object] = {
        "motor_id = ?": wanted.motor_id,
        "motor_type = ?": wanted.motor_type,
        "verdict = ?": wanted.verdict,
        "number IN (SELECT number FROM causes WHERE subject = ?)": wanted.cause,
        "time >= ?": wanted.since and wanted.since.timestamp(),
        "time < ?": wanted.until and wanted.until.timestamp(),
    }
    terms = [term for term, value in given.items() if value is not None]
    values = [given[term] for term in terms]
    for word in (wanted.search or "").casefold().split()[:MAX_SEARCH_WORDS]:
        terms.append("(instr(words, ?) OR id = ?)")
        values += [word, word]
    return " AND ".join(terms) or "1", values
