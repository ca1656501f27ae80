"""What healthy looks like, for each channel and each class of speed and load, and its file."""

import hashlib
import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bearingwatch.core.errors import UserError
from bearingwatch.core.files import write_whole
from bearingwatch.core.motor_type import Step
from bearingwatch.core.results import SourceKind
from bearingwatch.core.settings import describe_validation_error
from bearingwatch.core.stream import StreamInfo
from bearingwatch.detectors.levels.allowance import allowance_db
from bearingwatch.detectors.levels.reference import OperatingPoint, Reference
from bearingwatch.detectors.tracks.learned import LearnedTrack
from bearingwatch.detectors.tracks.reference import TrackReference
from bearingwatch.detectors.tracks.track import TrackPoint
from bearingwatch.dsp.levels import BAND_EDGES_HZ, overall_db
from bearingwatch.dsp.orders import Lines

MAX_BYTES = 200_000_000  # 128 channels over the whole speed range take about a tenth of this
SPEED_TOLERANCE = 0.03  # moves the level by about a quarter of a decibel
LOAD_TOLERANCE = 0.1  # of the largest load that was learned


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class OperatingClass(_Stored):
    """The windows that were learned in one narrow range of speed and load."""

    rpm: tuple[float, float] | None
    load: tuple[float, float] | None
    windows: int = Field(ge=1)
    occasions: int = Field(ge=1)  # separate recordings, or stretches of ten minutes
    sample_rate_hz: float = Field(gt=0)
    # One value for each band of `BAND_EDGES_HZ`.
    mean_db: list[float] = Field(max_length=len(BAND_EDGES_HZ) - 1)
    deviation_db: list[float]
    highest_db: list[float]
    # Of the envelope order spectrum: the band's two edges in Hz, the order, and the amplitude in g².
    lines: list[tuple[float, float, float, float]]

    @model_validator(mode="after")
    def _one_value_for_each_band(self) -> Self:
        if not len(self.mean_db) == len(self.deviation_db) == len(self.highest_db):
            raise ValueError("its lists of band levels differ in length")
        return self


class Baseline(_Stored):
    """It never changes once it is learned, so it cannot drift along with a growing fault."""

    format: Literal["bearingwatch-baseline"] = "bearingwatch-baseline"
    version: Literal[1, 2] = 2  # version 1 has no tracks, and is of one motor
    source: SourceKind
    motor_id: str | None = None
    motors: int = Field(default=1, ge=1)  # with several, it is of their type, and no motor's own
    channels: dict[str, list[OperatingClass]]  # of the steady speeds; a channel's list may be empty
    tracks: dict[str, LearnedTrack] = {}
    steps: list[Step] = []  # what all of its recordings ran through, which a test must then cover too

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UserError(f"{path}: larger than {MAX_BYTES:,} bytes, so not a baseline")
            return cls.from_text(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from error

    @classmethod
    def from_text(cls, text: str, origin: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            if any(each["loc"] == ("version",) for each in error.errors()):
                raise UserError(f"{origin}: this baseline needs a newer bearingwatch") from error
            problem = describe_validation_error(error, limit=1)
            raise UserError(f"{origin}: not a baseline, or damaged ({problem})") from error

    def to_text(self) -> str:
        return self.model_dump_json()

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.to_text().encode()).hexdigest()

    def save(self, path: Path) -> None:
        """An older file there stays whole until the new one is, through a power cut too."""
        write_whole(path, self.to_text())

    def reference(
        self, info: StreamInfo, index: int, point: OperatingPoint, motor_id: str | None = None
    ) -> Reference | str:
        """The nearest that was learned to this channel, speed and load, or a sentence if nothing was."""
        name, is_same_sensor = self._channel_for(info, index)
        if name and not self.channels[name]:
            return "The baseline has learned no steady speed, so only its order tracks are judged."
        if not name:
            return (
                f"The baseline has no channel {info.channels[index].name}; it has {', '.join(self.channels)}."
            )
        classes = self.channels[name]
        near, not_learned = _nearest(classes, point)
        key = (name, tuple(near))
        if key not in self._references:
            self._references[key] = _pool([classes[each] for each in near])
        is_own = is_same_sensor and self._is_own(info, motor_id)
        if is_own and not not_learned:
            return self._references[key]
        learned_rpm = classes[near[0]].rpm if not_learned else None
        return replace(
            self._references[key],
            lines=None,
            allowance_db=allowance_db(
                len(not_learned) + (not is_own),
                learned_rpm and learned_rpm[1],
                point.fastest_rpm or point.rpm,
            ),
            not_learned=" ".join(not_learned) or None,
        )

    def track(self, info: StreamInfo, index: int) -> LearnedTrack | None:
        return self.tracks.get(self._channel_for(info, index)[0] or "")

    def track_reference(
        self, info: StreamInfo, index: int, point: TrackPoint, motor_id: str | None = None
    ) -> TrackReference | None:
        """What this channel's orders should be at the point's speed. None if that was not learned."""
        name, is_same_sensor = self._channel_for(info, index)
        track = self.tracks.get(name or "")
        if not track or (row := track.row_at(point.rpm)) is None:
            return None
        expected = track.expected(row, self._is_own(info, motor_id))
        tolerance = LOAD_TOLERANCE * max(map(abs, expected.load or (0,)))
        allowance = allowance_db((not is_same_sensor) + (not _within(point.load, expected.load, tolerance)))
        against = f"the mean of {self.motors} good motors" if self.motors > 1 else "the baseline"
        return TrackReference(
            expected, against, True, allowance, expected.limits_db(point.averages, allowance + point.smear_db)
        )

    def has_learned(self, channel: str, point: OperatingPoint) -> bool:
        classes = self.channels.get(channel, [])
        return bool(classes) and not _nearest(classes, point)[1]

    def problem(self, info: StreamInfo, recorded_source: SourceKind | None = None) -> str | None:
        """A sentence, if it cannot be meant for this stream. `recorded_source` is what made a file."""
        if self._is_of_another_source(info.source, recorded_source):
            learned, now = ("simulated", "real") if self.source == "synthetic" else ("real", "simulated")
            return f"The baseline was learned from {learned} signal, and this is {now}. Learn a new one."
        lacking = [each.name for n, each in enumerate(info.channels) if not self._channel_for(info, n)[1]]
        if lacking:
            return (
                f"The baseline has no channel {', '.join(lacking)}; it has {', '.join(self.channels)}. "
                "Levels there are judged with a wider allowance. Use the same names, or learn a new one."
            )
        return None

    def _is_own(self, info: StreamInfo, motor_id: str | None) -> bool:
        return self.motors == 1 and motor_id == self.motor_id and not self._is_of_another_source(info.source)

    def _is_of_another_source(self, source: SourceKind, recorded_source: SourceKind | None = None) -> bool:
        """Simulated against real. A file or a replay may be either, unless it is known what made it."""
        if not recorded_source and source in ("file", "replay"):
            return False
        return ((recorded_source or source) == "synthetic") != (self.source == "synthetic")

    def _channel_for(self, info: StreamInfo, index: int) -> tuple[str | None, bool]:
        """The learned channel that stands for this one, and whether it surely is the same sensor."""
        if info.channels[index].name in self.channels:
            return info.channels[index].name, True
        if len(info.channels) == len(self.channels) == 1:
            return next(iter(self.channels)), True  # file formats name a lone channel as they like
        # Renamed channels keep their order.
        names = [each.name for each in info.channels]
        unclaimed = [name for name in self.channels if name not in names]
        place = sum(name not in self.channels for name in names[:index])
        return unclaimed[place] if place < len(unclaimed) else None, False

    @cached_property
    def _references(self) -> dict[tuple[str, tuple[int, ...]], Reference]:
        return {}


def _nearest(classes: list[OperatingClass], point: OperatingPoint) -> tuple[list[int], list[str]]:
    """The classes around this speed and load, else the nearest one; and a sentence for each that is new."""
    rpm, load, not_learned = point.rpm, point.load, []
    near = [n for n, each in enumerate(classes) if _within(rpm, each.rpm, SPEED_TOLERANCE * (rpm or 0))]
    if not point.steady:
        not_learned.append("The speed is changing or in doubt, so only the overall level is judged.")
    elif not near:
        not_learned.append(
            f"The baseline has not learned {rpm or 0:.0f} rpm, so only the overall level is judged."
        )
    if not rpm and not point.steady:
        near = [max(range(len(classes)), key=lambda n: overall_db(np.array(classes[n].mean_db)))]
    elif not near:
        near = [min(range(len(classes)), key=lambda n: _octaves_apart(rpm, classes[n].rpm))]
    largest = max((abs(each) for one in classes for each in one.load or ()), default=0.0)
    loaded = [n for n in near if _within(load, classes[n].load, LOAD_TOLERANCE * largest + point.load_ripple)]
    if not loaded:
        not_learned.append(f"The baseline has not learned a load of {load:.3g} at this speed.")
    return loaded or near, not_learned


def _octaves_apart(rpm: float | None, learned: tuple[float, float] | None) -> float:
    return abs(math.log2(rpm / learned[1])) if rpm and learned and learned[1] > 0 else math.inf


def _within(value: float | None, learned: tuple[float, float] | None, tolerance: float) -> bool:
    """What is not measured cannot set classes apart."""
    return value is None or learned is None or learned[0] - tolerance <= value <= learned[1] + tolerance


def _pool(classes: list[OperatingClass]) -> Reference:
    bands = min(len(each.mean_db) for each in classes)
    means, deviations, highest = (
        np.array([getattr(each, name)[:bands] for each in classes])
        for name in ("mean_db", "deviation_db", "highest_db")
    )
    windows = [each.windows for each in classes]
    mean = np.average(means, axis=0, weights=windows)
    variance = np.average(deviations**2 + (means - mean) ** 2, axis=0, weights=windows)
    lines = np.array([line for each in classes for line in each.lines]).reshape(-1, 4)
    return Reference(
        max(each.occasions for each in classes),
        {each.sample_rate_hz for each in classes},
        mean,
        np.sqrt(variance),
        highest.max(axis=0),
        Lines(lines[:, :2], lines[:, 2], lines[:, 3]),
    )
