"""A caller's array as a recording."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingwatch.core.errors import UserError
from bearingwatch.recordings.contents import MAX_TRACKS, Chunks, Contents, Track, spans
from bearingwatch.recordings.description import Description
from bearingwatch.recordings.labels import role_of
from bearingwatch.recordings.recording import Recording
from bearingwatch.recordings.variables import by_rows


def array_recording(
    signal: ArrayLike,
    tach: ArrayLike | None,
    names: Sequence[str] | None,
    description: Description,
    path: Path = Path("array"),
) -> Recording:
    rows = list(signal_rows(signal, "signal"))
    length = len(rows[0])
    if names is None:
        names = [""] * len(rows)
    elif isinstance(names, str) or len(names) != len(rows):
        raise UserError(f"names must be a list with one name for each of the {len(rows)} channels")
    tracks = [Track(str(name), role="vibration", length=length) for name in names]
    # An array is vibration whatever it is called, unless its name is plainly that of a current.
    tracks = [replace(t, role="current") if role_of(Track(t.name)) == "current" else t for t in tracks]
    if tach is not None:
        pulses = signal_rows(tach, "tach")
        if pulses.shape != (1, length):
            raise UserError(f"tach must be one row of {length:,} samples, as long as the signal")
        rows.append(pulses[0])
        tracks.append(Track("tach", role="tach", length=length))
        description = replace(description, tach_channel=str(len(rows)))

    def read(wanted: Sequence[int]) -> Chunks:
        for start, stop in spans(length, len(wanted)):
            yield [rows[index][start:stop] for index in wanted]

    return Recording(path, Contents(tuple(tracks), read, start_time=time.time()), description)


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """A plain array, or a masked one if `values` or any of its rows has a mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    is_masked = any(isinstance(each, np.ma.MaskedArray) for each in parts)
    try:
        return np.ma.asarray(values) if is_masked else np.asarray(values)
    except ValueError as error:
        raise UserError(f"the rows of {name} must be of one length") from error


def signal_rows(values: ArrayLike, name: str) -> NDArray[Any]:
    array = as_array(values, name)
    if array.dtype.kind not in "fiub" or array.size < 2 or array.squeeze().ndim > 2:
        raise UserError(f"{name} must be a vector or a matrix of real numbers; for a file, use analyze_file")
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    if len(rows := by_rows(array)) > MAX_TRACKS:
        raise UserError(f"{name} has more than {MAX_TRACKS} channels")
    return rows
