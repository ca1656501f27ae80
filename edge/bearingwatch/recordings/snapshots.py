"""A (snapshots, sensors, samples) array, as one recording for each snapshot."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from bearingwatch.core.errors import UserError
from bearingwatch.recordings.arrays import array_recording, as_array
from bearingwatch.recordings.description import Description
from bearingwatch.recordings.formats import reading
from bearingwatch.recordings.numpy_files import read_header
from bearingwatch.recordings.recording import Recording

MAX_PACKED_BYTES = 1 << 31  # an .npz is unpacked whole; an .npy of any size is read as it is needed


def read_snapshots(path: Path) -> NDArray[Any] | None:
    """The array of three dimensions in a NumPy file. None for any other file."""
    if path.suffix.lower() not in (".npy", ".npz"):
        return None
    with reading(path):
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                is_series = _has_snapshots(file)
            return np.load(path, mmap_mode="r") if is_series else None
        with ZipFile(path) as archive:
            found = []
            for member in archive.infolist():
                with archive.open(member) as file:
                    found += [member] * (member.filename.endswith(".npy") and _has_snapshots(file))
            if not found:
                return None
            if len(found) > 1:
                raise UserError("it holds several arrays of snapshots; save each machine's in its own file")
            if found[0].file_size > MAX_PACKED_BYTES:
                raise UserError(f"it unpacks to over {MAX_PACKED_BYTES >> 30} GB; save its array as .npy")
            with archive.open(found[0]) as file:
                return npy.read_array(file)


def open_snapshot(
    series: object,
    place: int,
    snapshot: ArrayLike,
    description: Description,
    names: Sequence[str] | None = None,
) -> Recording:
    """`snapshot` is one channel, or a matrix with time along its longer side. Its name is `series[place]`."""
    path = Path(f"{series}[{place}]")
    with reading(path):
        array = as_array(snapshot, "a snapshot")
        if array.dtype.kind not in "fiu" or array.size < 2 or array.ndim > 2:
            raise UserError("a snapshot must be a vector or a matrix of real numbers")
        return array_recording(array, None, names, description, path)


def _has_snapshots(file: IO[bytes]) -> bool:
    shape, _, dtype = read_header(file)
    return len(shape) == 3 and shape[0] > 1 and dtype.kind in "fiu"
