"""What `doctor` makes of a sensor that gives a signal in only some seconds, or in none."""

import numpy as np
import pytest

from bearingwatch.acquisition.settings import AuxiliarySettings, CounterSpeed, CurrentSpeed
from bearingwatch.commissioning.sensors import check_auxiliaries, check_sensors, check_speed
from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.stream import Block, Channel, StreamInfo
from bearingwatch.dsp.shaft import Shaft
from bearingwatch.dsp.speed import TACH_FAILED

RATE_HZ = 25_600
CHANNEL = Channel("de", FaultOrders(3.585, 5.415, 4.713), full_scale_g=50)
COUNTER = CounterSpeed(kind="counter", input="cDAQ1Mod9/ctr0")
RUNNING = Shaft("running", 1800.0)


def seconds(levels, auxiliary=None):
    """Noise at each RMS in turn, in every row."""
    info = StreamInfo("synthetic", RATE_HZ, (CHANNEL,), (auxiliary.auxiliary(),) if auxiliary else ())
    noise = np.random.default_rng(0).standard_normal((len(levels), info.rows, RATE_HZ), np.float32)
    return [Block(info, n * RATE_HZ, level * noise[n], n) for n, level in enumerate(levels)]


@pytest.mark.parametrize("settings", [COUNTER, CurrentSpeed(kind="current")], ids=["counter", "current"])
@pytest.mark.parametrize(
    ("states", "status"),
    [
        ("lost lost lost running", "warn"),
        ("running stale running running", "warn"),
        ("stale running running running", "ok"),
        ("lost unknown running running", "ok"),
    ],
)
def test_a_speed_must_last_from_the_second_window_on(settings, states, status):
    shafts = [RUNNING if each == "running" else Shaft(each) for each in states.split()]
    check = check_speed(seconds([0.1] * 4), shafts, settings)
    assert check.status == status
    assert ("comes and goes" in check.fact) == bool(check.advice) == (status == "warn")


def test_a_current_that_stands_in_does_not_hide_a_counter_that_comes_and_goes():
    shafts = [RUNNING, Shaft("running", 1800.0, problem=TACH_FAILED), RUNNING]
    assert check_speed(seconds([0.1] * 3), shafts, COUNTER).status == "warn"


@pytest.mark.parametrize(
    ("levels_g", "status", "words"),
    [
        ([0.1] * 4, "ok", "g RMS"),
        ([0.1, 5e-4, 5e-4, 5e-4], "warn", "own noise in 3 of 4 seconds"),
        ([5e-4] * 4, "warn", "which is only the card's own noise"),
    ],
)
def test_a_sensor_is_judged_by_its_worst_second(levels_g, status, words):
    (check,) = check_sensors(seconds(levels_g), turning=False)
    assert (check.status, words in check.fact) == (status, True)


@pytest.mark.parametrize(
    ("levels", "settings", "status"),
    [
        ([0.002] * 3, {"phase": "a", "scale": 10}, "warn"),
        ([0.002] * 3, {"phase": "a", "scale": -10, "offset": -25}, "warn"),
        ([2, 0.002, 0.002], {"phase": "a", "scale": 10}, "warn"),
        ([0.05] * 3, {"phase": "a", "scale": 10}, "ok"),
        ([0.002] * 3, {"scale": 10}, "ok"),  # a torque may well be steady
    ],
)
def test_the_converters_noise_is_no_phase_current(levels, settings, status):
    auxiliary = AuxiliarySettings(name="i", unit="A", **settings)
    (check,) = check_auxiliaries(seconds(levels, auxiliary), [auxiliary])
    assert check.status == status
    assert ("no current" in check.fact) == ("clamp" in check.advice) == (status == "warn")
