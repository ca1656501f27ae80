"""NumPy's .npy and .npz, read in pieces. Pickled objects are never loaded."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bearingwatch.core.errors import UserError
from bearingwatch.recordings.contents import Contents, cut_short
from bearingwatch.recordings.variable_tracks import contents_of
from bearingwatch.recordings.variables import Array, Spans, Variable, is_signal, small_value

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

MAX_SMALL_BYTES = 1 << 26  # the longest text worth reading is a header with a baseline in it


def read_npy(path: Path) -> Contents:
    return contents_of(_variables("signal", lambda: path.open("rb"), path.stat().st_size))


def read_npz(path: Path) -> Contents:
    try:
        with ZipFile(path) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
    except BadZipFile as error:
        raise cut_short("the list of its arrays, which comes last, is missing") from error
    if not members:
        raise UserError("it is an archive with no NumPy array in it; unpack it first")
    variables: dict[str, Variable] = {}
    for each in members:
        variables |= _variables(each.filename[:-4], partial(_member, path, each.filename), each.file_size)
    return contents_of(variables)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An .npy's shape, whether it is in Fortran order, and its type. The file is left at the first value."""
    read = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
    return read(file)


@contextmanager
def _member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with ZipFile(path) as archive, archive.open(name) as file:
        yield file


def _variables(name: str, opener: Opener, size: int) -> dict[str, Variable]:
    with opener() as file:
        shape, fortran_order, dtype = read_header(file)
        if dtype.hasobject:
            return {}
        offset, count = file.tell(), math.prod(shape)
        if size < (needed := offset + count * dtype.itemsize):
            raise cut_short(f"it has {size:,} bytes of {needed:,}")
        stored = [side for side in (shape[::-1] if fortran_order else shape) if side > 1]
        if dtype.names and len(stored) == 1:
            fields = [
                field for field in dtype.names if is_signal(shape, dtype[field]) and not dtype[field].shape
            ]
            return {f: Array(shape, dtype[f], partial(_read_field, opener, offset, dtype, f)) for f in fields}
        if is_signal(shape, dtype):
            reader = _read_rows if len(stored) == 2 and stored[0] <= stored[1] else _read_interleaved
            return {name: Array(shape, dtype, partial(reader, opener, offset, dtype, stored))}
        if not count or size > MAX_SMALL_BYTES:
            return {}
        value = small_value(_take(file, dtype, count))
    return {} if value is None else {name: value}


def _take(file: IO[bytes], dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    return np.frombuffer(file.read(count * dtype.itemsize), dtype, count)


def _read_interleaved(
    opener: Opener, offset: int, dtype: np.dtype[Any], stored: list[int], wanted: Spans
) -> Iterator[NDArray[Any]]:
    rows = math.prod(stored[1:])
    with opener() as file:
        file.seek(offset)
        for start, stop in wanted:
            yield _take(file, dtype, rows * (stop - start)).reshape(-1, rows).T


def _read_field(
    opener: Opener, offset: int, dtype: np.dtype[Any], field: str, wanted: Spans
) -> Iterator[NDArray[Any]]:
    return (piece[field] for piece in _read_interleaved(opener, offset, dtype, [], wanted))


def _read_rows(
    opener: Opener, offset: int, dtype: np.dtype[Any], stored: list[int], wanted: Spans
) -> Iterator[NDArray[Any]]:
    rows, length = stored
    with ExitStack() as stack:
        if len(wanted) == 1:
            files = [stack.enter_context(opener())] * rows
        else:  # one reader for each row, because going back in an archive means unpacking it again
            files = [stack.enter_context(opener()) for _ in range(rows)]
        for start, stop in wanted:
            piece = np.empty((rows, stop - start), dtype)
            for row, file in enumerate(files):
                file.seek(offset + (row * length + start) * dtype.itemsize)
                piece[row] = _take(file, dtype, stop - start)
            yield piece
