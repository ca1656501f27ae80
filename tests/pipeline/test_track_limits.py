"""A type's limit on an order counts as checked only if it was measured for most of the time that it held."""

import pytest

from tests.pipeline.test_motor_test import judged, kinds, motor

# Order 72 is within the band at 4,000 rpm, and above it at 6,000.
MOSTLY_FAST = ([0, 1, 3, 9], [4000, 4000, 6000, 6000])
MOSTLY_SLOW = ([0, 6, 8, 9], [4000, 4000, 6000, 6000])


@pytest.mark.parametrize(
    ("profile", "limit", "expected"),
    [
        (MOSTLY_FAST, {}, ("invalid", {"coverage"})),
        (MOSTLY_SLOW, {}, ("pass", set())),
        (MOSTLY_FAST, {"rpm_range": (3900, 4100)}, ("pass", set())),
        (MOSTLY_SLOW, {"rpm_range": (1000, 2000)}, ("invalid", {"coverage"})),
        (MOSTLY_FAST, {"rms_g": 1e-4}, ("fail", {"limit", "coverage"})),
    ],
)
def test_an_order_must_be_measured_for_most_of_the_time_that_its_limit_holds(profile, limit, expected):
    detail = judged(motor(20, profile), typed=False, limits=[{"order": 72, "rms_g": 0.5} | limit])
    assert kinds(detail) == expected
