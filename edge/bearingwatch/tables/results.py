"""The tables of `analyze`: a row for each file and channel, or for each second of those."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from bearingwatch.core.errors import UserError
from bearingwatch.core.results import FileResult, Result
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.recordings.recording import Recording
from bearingwatch.tables.files import check_table_path, write_table
from bearingwatch.tables.table import Cell, Column, PackedRows, Row, Table, within


@dataclass(frozen=True)
class FileSecond:
    """One result from within a recording."""

    file: str
    motor_id: str | None
    recorded_source: str | None
    elapsed_s: float  # from the first sample to this result's last
    result: Result


def _listed(values: dict[str, float | None]) -> str:
    """In one cell, because the columns are the same for every file."""
    return "; ".join(f"{name}: {value:.6g}" for name, value in values.items() if value is not None)


_FILE = Column("file", str), Column("motor_id", str)
_VERDICT = (
    Column("channel", str),
    Column("time_utc", datetime, "time"),
    Column("duration_s", float),
    Column("condition", str),
    Column("severity", str),
    Column("rpm", float),
    Column("speed_state", str),
    Column("load", float),
    Column("units_known", bool),
    *within(
        "levels",
        Column("rms_g", float),
        Column("peak_g", float),
        Column("crest_factor", float),
        Column("kurtosis", float),
        Column("velocity_rms_mm_s", float),
        Column("velocity_zone", str),
        Column("shaft_1x_mm_s", float),
        Column("shaft_2x_mm_s", float),
    ),
    Column("faults", str, lambda result: " ".join(each.condition for each in result.faults)),
    *within(
        lambda result: result.faults[0] if result.faults else None,
        Column("score", float),
        Column("order", float),
        Column("rate_hz", float),
        Column("rms_g", float),
        prefix="fault_",
    ),
    Column("findings", str, lambda result: " ".join(each.kind for each in result.findings)),
    Column("heard_from", str),
    *within("baseline", Column("state", str), Column("rms_change_db", float), prefix="baseline_"),
    *within(
        "wear",
        Column("stage", str),
        Column("stale", bool),
        Column("growth_db", float),
        Column("rate_db_per_hour", float),
        Column("running_hours", float),
        *within(
            "hours_to_limit",
            Column("soonest", float, min),
            Column("latest", float, max),
            prefix="hours_to_limit_",
        ),
        prefix="wear_",
    ),
    *within(
        "currents",
        Column("frequency_hz", float),
        Column("fundamental_a", float),
        Column("distortion_percent", float),
        Column("unbalance_percent", float),
        Column("problem", str),
        prefix="current_",
    ),
    Column("auxiliaries", str, lambda result: _listed(result.auxiliaries)),
    Column("auxiliaries_rms", str, lambda result: _listed(result.auxiliaries_rms)),
    Column("signal_problems", str, lambda result: " ".join(result.signal_problems)),
    Column("speed_problem", str),
    Column("condition_code", int),
    Column("severity_code", int),
    Column("reason", str),
)

FILE_RESULTS = Table[FileResult](
    "results",
    *_FILE,
    *_VERDICT,
    Column("onset_s", float),
    Column("assessed_share", float),
    Column("unassessed_reason", str),
    Column("recorded_source", str),
)
FILE_SECONDS = Table[FileSecond](
    "seconds",
    *_FILE,
    Column("elapsed_s", float),
    *within("result", *_VERDICT),
    Column("recorded_source", str),
)


class SecondRows:
    """Gathers the rows of `FILE_SECONDS` while a recording is analysed."""

    def __init__(self, recording: Recording, file: str, motor_id: str | None = None) -> None:
        self._file, self._motor_id = file, motor_id
        self._made_by = recording.header.info.source if recording.header else None
        self.rows = PackedRows()

    def add(self, analysis: Analysis) -> None:
        elapsed_s = analysis.window.stop / analysis.window.info.sample_rate_hz
        self.rows.extend(
            FILE_SECONDS.row(
                FileSecond(self._file, self._motor_id or each.motor_id, self._made_by, elapsed_s, each)
            )
            for each in analysis.results
            if each.duration_s  # else it repeats the last window, with the models' last frames
        )


class ResultList(list[FileResult]):
    """Results in Python, which give the rows that `analyze -o` would."""

    _seconds: SecondRows | None = None

    def rows(self, each_second: bool = False) -> list[dict[str, Cell]]:
        """A dictionary for each result, or for each second of each, as `pandas.DataFrame` takes them."""
        table, rows = self._table(each_second)
        return list(table.dictionaries(rows))

    def save_table(self, path: str | PathLike[str], each_second: bool = False) -> None:
        """As .csv, .xlsx or .parquet."""
        check_table_path(Path(path))
        write_table(Path(path), *self._table(each_second))

    def _table(self, each_second: bool) -> tuple[Table[Any], Iterable[Row]]:
        if not each_second:
            return FILE_RESULTS, FILE_RESULTS.rows(self)
        if self._seconds is None:
            raise UserError("each_second is for one recording; a series has a row for each snapshot")
        return FILE_SECONDS, self._seconds.rows
