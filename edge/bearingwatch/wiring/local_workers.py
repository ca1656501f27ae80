"""Worker processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any, Generic

from bearingwatch.core.errors import UserError
from bearingwatch.wiring.cores import usable_cores
from bearingwatch.wiring.jobs import BatchFile, FileOutcome, Job, T, Work, attempt
from bearingwatch.wiring.options import RecordingOptions

BYTES_FOR_A_WORKER = 30e6  # about the second of work that starting one costs
BYTES_FOR_A_FILE = 0.3e6  # opening one and building its pipeline cost as much as reading this
MOST_WORKERS = 8  # each takes about 150 MB, and one disk feeds them all


def workers_for(files: Sequence[BatchFile]) -> int:
    """As many as the work will pay for starting."""
    size = sum(each.path.stat().st_size for each in files if os.path.isfile(each.path))  # noqa: PTH113 (never raises)
    return min(usable_cores(), MOST_WORKERS, int((size + len(files) * BYTES_FOR_A_FILE) / BYTES_FOR_A_WORKER))


class LocalWorkers(Generic[T]):
    """A process pool that is started afresh when one of its processes has died."""

    lost: type[BaseException] = BrokenExecutor

    def __init__(self, job: Job[T], options: RecordingOptions, count: int, places: int) -> None:
        self._count = count
        self._context = multiprocessing.get_context("spawn")  # onnxruntime does not survive a fork
        self._shares, self._abandoned = self._context.RawArray("f", places), self._context.RawValue("b")
        self._arguments = job, options, self._shares, self._abandoned
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._count, self._context, _start, self._arguments)

    def count(self) -> int:
        return self._count

    def submit(self, place: int, file: BatchFile) -> Future[FileOutcome[T]]:
        try:
            return self._pool.submit(_work, place, file)
        except BrokenExecutor:
            self._pool.shutdown()
            self._pool = self._new_pool()
            return self._pool.submit(_work, place, file)

    def share(self, place: int) -> float:
        return float(self._shares[place])

    def close(self) -> None:
        self._abandoned.value = True
        self._pool.shutdown(cancel_futures=True)


_worker: tuple[Work[Any], Any, Any]


def _start(job: Job[Any], options: RecordingOptions, shares: Any, abandoned: Any) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command handles Ctrl-C, and tells its workers
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    _worker = job(options), shares, abandoned


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)


def _work(place: int, file: BatchFile) -> FileOutcome[Any]:
    work, shares, abandoned = _worker

    def progress(share: float) -> None:
        if abandoned.value:
            raise UserError("abandoned")
        shares[place] = share

    return attempt(work, file, progress)
