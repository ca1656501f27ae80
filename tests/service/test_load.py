"""When the models rest, for the shortest ring buffer, of three seconds."""

from types import SimpleNamespace

import pytest

from bearingwatch.service.load import Throttle

RING_S = 3.0


@pytest.mark.parametrize(
    ("windows_s", "rests"), [([0.5, 0.7, 0.8, 0.95] * 5, False), ([1.2] * 8, True), ([3.5] * 3, True)]
)
def test_the_models_rest_only_when_windows_take_longer_than_they_last(windows_s, rests):
    ring = SimpleNamespace(fill=0.0, skip=lambda: None)
    throttle = Throttle(True, ring, [], SimpleNamespace(report=lambda *_: None))
    for window_s in windows_s:
        ring.fill = max(ring.fill - 1 / RING_S, 0)
        throttle.wait_for_room(0)
        ring.fill = min(ring.fill + window_s / RING_S, 1)
        throttle.after_window()
    assert throttle.shedding == rests
