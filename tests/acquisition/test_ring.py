"""The ring buffer, and the choice of what to give up when it fills."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.acquisition.ring import OVERRUN, SKIPPED, Ring
from bearingwatch.core.stream import Block, Channel, Gap, SpeedReading, StreamInfo
from bearingwatch.service.load import CALM_WINDOWS, LoadGovernor

INFO = StreamInfo("synthetic", 100.0, (Channel("a"), Channel("b")))


def counting(start, count, info=INFO):
    """Each sample is its own index plus half its row's, and every seventh has a speed reading."""
    samples = np.float32(np.arange(start, start + count) + np.arange(info.rows)[:, None] / 2)
    readings = tuple(SpeedReading(at, 1.0) for at in range(start, start + count) if at % 7 == 0)
    return Block(info, start, samples, start / info.sample_rate_hz, readings)


def drain(ring):
    while item := ring.get(0):
        yield replace(item, samples=item.samples.copy()) if isinstance(item, Block) else item


@given(
    st.lists(st.one_of(st.integers(1, 400), st.sampled_from(["get", "get", "skip"])), max_size=80),
    st.sampled_from([3, 5, 10]),
)
def test_every_sample_comes_out_intact_or_is_counted_in_a_gap(steps, seconds):
    ring, written, read, lost, held = Ring(INFO, seconds), 0, 0, 0, None

    def check(item):
        nonlocal read, lost
        if isinstance(item, Gap):
            read, lost = read + item.lost, lost + item.lost
        elif item:
            expected = counting(read, item.samples.shape[1])
            assert (item.start, item.readings) == (read, expected.readings)
            assert abs(item.time - expected.time) < 1e-9
            np.testing.assert_array_equal(item.samples, expected.samples)
            read = item.stop

    for step in steps:
        if isinstance(step, int):
            ring.put(counting(written, step))
            written += step
            continue
        check(held)  # only now, so that a writer that overwrote what the reader held would be seen
        held = ring.get(0) if step == "get" else ring.skip()
    for item in (held, *drain(ring)) if not isinstance(held, Block) else (check(held), *drain(ring)):
        check(item)
    assert (read, lost, ring.fill) == (written, ring.samples_lost, 0)


def test_memory_for_the_whole_capacity_is_taken_only_by_a_backlog():
    ring = Ring(INFO, 10)
    for n in range(40):
        ring.put(counting(100 * n, 100))
        assert ring.get(0).samples.base.shape == (2, 300)
    assert all(ring.put(counting(100 * n, 100)) for n in range(40, 49))
    blocks = list(drain(ring))
    np.testing.assert_array_equal(np.hstack([each.samples for each in blocks]), counting(4000, 900).samples)


def test_a_bench_of_256_channels_may_fall_as_far_behind_as_a_small_one():
    info = StreamInfo("synthetic", 102_400.0, tuple(Channel(f"c{n}") for n in range(256)))
    ring = Ring(info, 10)
    ring.put(Block(info, 0, np.zeros((256, 1024), np.float32), 0.0))
    assert ring.fill == 0.01 / 10


def test_an_overrun_drops_the_newest_blocks_as_one_gap():
    ring = Ring(INFO, 3)
    assert [ring.put(counting(100 * n, 100)) for n in range(5)] == [True, True, True, False, False]
    assert ring.fill == 1
    assert list(drain(ring))[3:] == [Gap(OVERRUN, 200)]


def test_a_writer_that_may_wait_loses_nothing():
    ring = Ring(INFO, 3)
    assert [ring.put(counting(100 * n, 100), wait_s=0.001) for n in range(4)] == [True, True, True, False]
    assert (len(list(drain(ring))), ring.samples_lost) == (3, 0)


def test_the_stream_may_change_while_older_blocks_wait():
    ring, other = Ring(INFO, 3), StreamInfo("synthetic", 250.0, (Channel("c"),))
    items = [counting(0, 50), Gap("a join"), counting(50, 200, other)]
    for item in items:
        ring.put(item)
    first, gap, second = drain(ring)
    assert (first.info, gap, second.info) == (INFO, items[1], other)
    np.testing.assert_array_equal(first.samples, items[0].samples)
    np.testing.assert_array_equal(second.samples, items[2].samples)


def test_skipping_keeps_a_fault_that_is_still_going_on():
    ring = Ring(INFO, 3)
    ring.put(counting(0, 100))
    ring.put(Gap("unplugged", 5, fault=True))
    ring.skip()
    assert list(drain(ring)) == [Gap(SKIPPED, 105), Gap("unplugged", 0, fault=True)]
    assert ring.samples_lost == 105


def test_a_backlog_that_shrinks_costs_nothing():
    governor = LoadGovernor()
    for fill in (0.0, 0.8, 0.7, 0.6, 0.4, 0.2, 0.0):
        assert (governor.after_window(fill), governor.shedding) == ("go on", False)


def test_the_models_rest_before_any_signal_is_skipped_and_come_back_after_a_calm():
    governor = LoadGovernor()
    steps = [(governor.after_window(fill), governor.shedding) for fill in (0.1, 0.25, 0.35, 0.45)]
    assert steps == [("go on", False), ("go on", True), ("go on", True), ("skip", True)]
    for _ in range(CALM_WINDOWS):
        assert governor.shedding
        governor.after_window(0.0)
    assert not governor.shedding
