"""The buffer between the acquisition thread and the analysis thread."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np

from bearingwatch.core.stream import Block, Gap, Signal, StreamInfo

MAX_BYTES = 2**30
MIN_SECONDS = 3.0  # a window is analysed in one go while the next two arrive
OVERRUN = "The buffer overran, because analysis stalled."
SKIPPED = "The backlog was skipped, because analysis cannot keep up."


class Ring:
    """A ring buffer of blocks, for one writer and one reader.

    It takes memory for `MIN_SECONDS` until a backlog needs its whole capacity. When that is full the newest
    block is dropped, and becomes a counted gap.
    """

    def __init__(self, info: StreamInfo, seconds: float) -> None:
        self._seconds = seconds
        self._changed = threading.Condition()
        self._items: deque[tuple[Block | Gap, float]] = deque()  # each with its share of the capacity
        self._held = 0.0  # the share of the item that the reader has
        self._used = 0.0
        self.closed = False
        self.samples_lost = 0
        self._samples: Signal
        self._capacity: int  # in samples
        self._allocate(info)

    @property
    def fill(self) -> float:
        """The share of the buffer that waits for the reader."""
        return min(1.0, max(0.0, self._used - self._held))

    @property
    def drained(self) -> bool:
        return self.closed and not self._items

    def put(self, item: Block | Gap, wait_s: float | None = None) -> bool:
        """Copy an item in. With `wait_s` nothing is dropped: False says that there was no room in time."""
        with self._changed:
            if isinstance(item, Gap):
                self._append_gap(item)
                return True
            if (item.info.rows, item.info.sample_rate_hz) != self._shape:
                self._allocate(item.info)
            count = item.samples.shape[1]
            if count > self._capacity // 2:
                self._capacity = 2 * count
                self._begin_array(self._capacity)
            share = count / self._capacity
            if not self._changed.wait_for(lambda: self._used + share <= 1 + 1e-9, wait_s or 0):
                if wait_s is None:
                    self._append_gap(Gap(OVERRUN, lost=count))
                return False
            self._used += share
            if round(self._used * self._capacity) > self._samples.shape[1]:
                self._begin_array(self._capacity)
        # Outside the lock: only this thread writes, and the space is already reserved.
        pieces = self._copy(item)
        with self._changed:
            self._items.extend((piece, piece.samples.shape[1] / self._capacity) for piece in pieces)
            self._changed.notify_all()
        return True

    def get(self, timeout_s: float) -> Block | Gap | None:
        """The oldest item. A block is a view of the buffer, good until the next call."""
        with self._changed:
            self._release()
            self._changed.wait_for(lambda: self._items or self.closed, timeout_s)
            if not self._items:
                return None
            item, self._held = self._items.popleft()
            return item

    def skip(self) -> None:
        """Turn the blocks that wait into one gap. For the reader, once it is done with its item."""
        with self._changed:
            waiting = [item for item, _ in self._items]
            self._held += sum(share for _, share in self._items)
            self._items.clear()
            self._release()
            gaps = [item for item in waiting if isinstance(item, Gap)]
            skipped = sum(item.samples.shape[1] for item in waiting if isinstance(item, Block))
            self.samples_lost += skipped
            self._items.append((Gap(SKIPPED, skipped + sum(gap.lost for gap in gaps)), 0.0))
            self._items.extend((replace(gap, lost=0), 0.0) for gap in gaps[-1:] if gap is waiting[-1])

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _allocate(self, info: StreamInfo) -> None:
        self._shape = info.rows, info.sample_rate_hz
        affordable_s = MAX_BYTES / (4 * info.rows * info.sample_rate_hz)
        self._capacity = round(max(MIN_SECONDS, min(self._seconds, affordable_s)) * info.sample_rate_hz)
        self._begin_array(round(MIN_SECONDS * info.sample_rate_hz))

    def _begin_array(self, length: int) -> None:
        """Blocks that still wait keep the old one alive."""
        self._samples, self._next = np.empty((self._shape[0], length), np.float32), 0

    def _copy(self, block: Block) -> list[Block]:
        """The block as it lies in the buffer: in two pieces where it wraps."""
        length, count, pieces = self._samples.shape[1], block.samples.shape[1], []
        cut = min(count, length - self._next)
        for begin, end in ((0, cut), (cut, count)):
            if begin == end:
                continue
            samples = self._samples[:, self._next : self._next + end - begin]
            samples[:] = block.samples[:, begin:end]
            self._next = (self._next + end - begin) % length
            readings = tuple(
                each
                for each in block.readings
                if begin <= min(max(each.sample - block.start, 0), count - 1) < end
            )
            time = block.time + begin / block.info.sample_rate_hz
            pieces.append(Block(block.info, block.start + begin, samples, time, readings, block.card_flags))
        return pieces

    def _append_gap(self, gap: Gap) -> None:
        self.samples_lost += gap.lost
        # Gaps in a row are one gap, which also bounds the queue.
        if self._items and isinstance(last := self._items[-1][0], Gap):
            self._items.pop()
            worse = last if (last.fault, last.lost > 0) > (gap.fault, gap.lost > 0) else gap
            gap = replace(worse, lost=last.lost + gap.lost)
        self._items.append((gap, 0.0))
        self._changed.notify_all()

    def _release(self) -> None:
        self._used, self._held = self._used - self._held, 0.0
        if self._used < 1e-9:
            self._used = 0.0  # rounding must not add up over months
        self._changed.notify_all()
