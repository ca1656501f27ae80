"""Analyses snapshots of one machine's life in order. Each result uses only the snapshots up to its own."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from bearingwatch.core.errors import UserError
from bearingwatch.core.results import FileResult
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.detectors.networks.stage import load_models
from bearingwatch.detectors.wear.detector import SnapshotContext
from bearingwatch.recordings.description import Description
from bearingwatch.recordings.recording import Recording
from bearingwatch.recordings.snapshots import open_snapshot, read_snapshots
from bearingwatch.tables.results import ResultList
from bearingwatch.wiring.examine import Examination, report_settings, save_report, short_names
from bearingwatch.wiring.options import RecordingOptions, check_report_path
from bearingwatch.wiring.pipelines import configured_context
from bearingwatch.wiring.recordings import configure, describe
from bearingwatch_simulator.recordings import open_recording

log = logging.getLogger(__name__)

MAX_INTERVAL_S = 366 * 86_400.0


@dataclass(frozen=True)
class Snapshot:
    """One look at the machine, which has not been read yet."""

    open: Callable[[Description], Recording]
    may_state_time: bool = True


def file_snapshots(paths: Iterable[Path]) -> Iterator[Snapshot]:
    """One for each file, but many for a NumPy file that holds a whole series."""
    for path in paths:
        try:
            array = read_snapshots(path)
        except UserError as error:
            yield Snapshot(partial(_refuse, error))
            continue
        if array is None:
            yield Snapshot(partial(open_recording, path))
        else:
            yield from array_snapshots(array, str(path))


def array_snapshots(
    arrays: Iterable[Any], name: str = "array", names: Sequence[str] | None = None
) -> Iterator[Snapshot]:
    for place, array in enumerate(arrays):
        yield Snapshot(partial(open_snapshot, name, place, array, names=names), may_state_time=False)


class Series:
    """Hands what the detectors have learned of the machine from each snapshot to the next."""

    def __init__(self, options: RecordingOptions, interval_s: float | None) -> None:
        if interval_s is not None and not 0 < interval_s <= MAX_INTERVAL_S:
            raise UserError("--interval must be above 0 seconds, and at most a year")
        self._options, self._config = options, configure(options)
        self._description = describe(options, self._config)
        self._models, self._baseline = (
            load_models(self._config.models),
            configured_context(self._config).baseline,
        )
        self._clock = _Clock(interval_s)
        self._history, self._channels = UnitHistory(), list[str]()
        # The first snapshot of each severity in each channel, and the last one.
        self._evidence: dict[tuple[int, str], Examination] = {}
        self.count = 0  # of snapshots, read or not
        self.results: list[FileResult] = []
        self.problems: list[str] = []

    def add(self, snapshot: Snapshot) -> list[FileResult]:
        """Its results. One that cannot be read has none and joins `problems`, but its interval passes."""
        self.count += 1
        try:
            recording = snapshot.open(self._description)
            channels = [each.name for each in recording.info.channels]
            at_s = self._clock.at_s(self.count - 1, recording, snapshot.may_state_time)
            context = SnapshotContext(baseline=self._baseline, history=self._history_of(channels), at_s=at_s)
            done = Examination(recording, self._config, self._models, context=context)
        except UserError as error:
            self.problems.append(str(error))
            return []
        self._history, self._channels = done.history, channels
        for index, result in enumerate(done.results):
            self._evidence.setdefault((index, result.severity), done)
            self._evidence[index, "last"] = done
        self.results += done.results
        return done.results

    def write_report(self, path: Path) -> None:
        from bearingwatch.reports.series import series_report

        shown = [
            done.channel_report(index)
            for index, done in dict.fromkeys(
                (index, done) for (index, why), done in self._evidence.items() if why not in ("ok", "unknown")
            )
        ]
        settings = report_settings(self._options, self._config, self._models)
        settings["--interval"] = self._clock.interval_s
        save_report(
            path, series_report(self.results, shown, short_names(self.results), self.problems, settings)
        )

    def _history_of(self, channels: list[str]) -> UnitHistory:
        """Some recorders name a channel after its file. Then the channels go by their place."""
        known = self._history.channels
        if len(channels) != len(self._channels) or known.keys() & set(channels):
            return self._history
        return UnitHistory(
            channels={new: known[old] for old, new in zip(self._channels, channels, strict=True)}
        )


class _Clock:
    """When each snapshot was taken: by the interval, else by the files' own times if the first has one."""

    def __init__(self, interval_s: float | None) -> None:
        self.interval_s = interval_s
        self._elapsed_s = 0.0
        self._last_time: float | None = None
        self._is_dated: bool | None = None
        self._has_warned = False

    def at_s(self, place: int, recording: Recording, may_state_time: bool) -> float | None:
        if self.interval_s:
            return place * self.interval_s
        stated = recording.start_time if may_state_time else None
        if self._is_dated is None:
            self._is_dated = stated is not None
        if not self._is_dated:
            return None
        if stated is not None and (self._last_time is None or stated > self._last_time):
            self._elapsed_s += stated - (self._last_time or stated)
            self._last_time = stated
        elif not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s is not dated later than the file before it. Check the order, or give --interval.",
                recording.path,
            )
        return self._elapsed_s


class SeriesResults(ResultList):
    """A result for each snapshot and channel, in that order, with the fields of `analyze --series --json`."""

    def __init__(self, series: Series, snapshots: Iterable[Snapshot]) -> None:
        for snapshot in snapshots:
            if not series.add(snapshot):
                log.warning("%s", series.problems[-1])
        if not series.results:
            raise UserError(series.problems[0] if series.problems else "the series has no snapshots")
        super().__init__(series.results)
        self._series = series
        self.problems = series.problems  # why each snapshot that is missing could not be read

    def save_report(self, path: str | PathLike[str]) -> None:
        """Write what `analyze --series --report` would."""
        check_report_path(Path(path))
        self._series.write_report(Path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # for a process pool or a cache: the results, without the loaded models


def _refuse(error: UserError, _description: Description) -> Recording:
    raise error
