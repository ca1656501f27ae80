"""What the envelope names, and what it must not, on signals whose make-up is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.results import PARTS
from bearingwatch.core.stream import Channel
from bearingwatch.detectors.bearing.mains import MainsLines
from bearingwatch.detectors.bearing.survey import MarkedSpectrum
from tests.support.signals import BEARING, Rig, results, verdict, verdicts

NEARLY_WHOLE = FaultOrders(3.05, 4.95, 3.99)
ROLLER = FaultOrders(7.092, 8.908, 8.394)


def conditions(block, **tables):
    return {result.condition for result in results(block, **tables)} - {"not_assessed"}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(("rpm", "orders"), [(420, BEARING), (1797, ROLLER), (7900, BEARING)])
def test_names_each_part_through_an_inverters_tones(part, rpm, orders):
    rig = Rig(rpm, 6, orders=orders)
    result = verdict(rig.block(rig.noise() + rig.inverter() + rig.fault(part, 0.7, jitter=0.003), tach=True))
    assert (result.condition, result.envelope.condition, result.severity) == (part, part, "warning")
    assert [fault.condition for fault in result.faults] == [part]


def test_a_verdict_shows_its_evidence():
    rig = Rig()
    result = verdict(rig.block(rig.noise() + rig.fault("inner_race", slip=0.008, ring_hz=4200), tach=True))
    (fault,) = result.faults
    assert fault.band_hz[0] < 4200 < fault.band_hz[1]
    assert fault.slip_percent == pytest.approx(0.8, abs=0.1)
    assert {(1, 0), (2, 0), (1, -1), (1, 1)} <= {(line.harmonic, line.sideband) for line in fault.lines}
    assert fault.lines[0].frequency_hz == pytest.approx(BEARING.inner * 1.008 * 1797 / 60, rel=0.002)
    assert fault.lines[0].height_db > 20
    assert "inner race" in result.reason


@pytest.mark.parametrize(("rpm", "end_rpm"), [(300, 3000), (8000, 900)])
def test_tracks_a_fault_through_a_ramp(rpm, end_rpm):
    rig = Rig(rpm, 10, end_rpm=end_rpm)
    found = results(rig.block(rig.noise() + rig.inverter() + rig.fault("outer_race", 1), tach=True))
    assert {result.condition for result in found[2:]} == {"outer_race"}


@pytest.mark.parametrize("error", [-0.02, 0.02])
def test_refines_a_nominal_speed(error):
    rig = Rig(1450, 5)
    signal = rig.noise() + rig.inverter() + rig.fault("outer_race", slip=-0.015)
    result = verdict(rig.block(signal, nominal_rpm=1450 * (1 + error)))
    assert result.condition == "outer_race"
    assert result.rpm == pytest.approx(1450, abs=60 / 5 / 4)  # a quarter of what 5 s resolve


def test_a_faults_own_harmonics_are_not_taken_for_the_shafts():
    rig = Rig(1800, 4)
    result = verdict(rig.block(rig.noise(0.2) + rig.fault("outer_race", slip=0, jitter=0)))
    assert (result.condition, result.rpm) == ("outer_race", 1800)


def test_names_two_faults_at_once_and_keeps_their_order():
    rig = Rig()
    signal = rig.noise() + rig.fault("outer_race", 0.4) + rig.fault("inner_race", 0.4, 0.004, ring_hz=7000)
    settled = results(rig.block(signal, tach=True))[3:]
    assert len({tuple(fault.condition for fault in result.faults) for result in settled}) == 1
    assert {fault.condition for fault in settled[0].faults} == {"outer_race", "inner_race"}


def test_a_weak_fault_is_named_once_its_evidence_has_gathered():
    rig = Rig(rate_hz=51_200)
    found = results(rig.block(rig.noise() + rig.fault("outer_race", 0.1), tach=True))
    assert (found[0].condition, found[-1].condition) == ("no_fault_found", "outer_race")


def test_a_new_fault_is_named_within_two_seconds_and_dated():
    rig = Rig(seconds=14)
    block = rig.block(rig.noise() + rig.fault("outer_race", 0.32) * (rig.time_s > 10.4), tach=True)
    assert [result.condition for result in results(block)][11:] == ["outer_race"] * 3
    assert 10 <= verdict(block).onset_s <= 11


def test_says_on_which_channel_a_fault_is_strongest():
    rig = Rig(seconds=3)
    fault = rig.fault("outer_race", 1)
    near, far, deaf = verdicts(rig.block(rig.noise(0.2) + 0.3 * fault, rig.noise(0.2) + fault, rig.noise()))
    assert near.faults[0].strongest_channel == far.faults[0].strongest_channel == "b"
    assert deaf.condition == "no_fault_found"


@pytest.mark.parametrize("part", PARTS[:3])
@pytest.mark.parametrize("rpm", [900, 1790, 4000])
@pytest.mark.parametrize("kind", ["swelling noise", "modulated tone", "beating tones", "two tones"])
def test_a_line_on_a_fault_order_with_no_impacts_is_no_fault(kind, rpm, part):
    rig = Rig(rpm)
    hz = BEARING.by_part()[part] * rpm / 60
    signal = {
        "swelling noise": lambda: rig.noise() * (1 + 0.9 * rig.tone(hz)),
        "modulated tone": lambda: rig.noise(0.1) + rig.tone(3000) * (1 + rig.tone(hz)),
        "beating tones": lambda: rig.noise(0.01) + rig.tone(3000) + rig.tone(3000 + hz),
        "two tones": lambda: rig.noise(0.1) + rig.tone(hz) + 0.5 * rig.tone(2 * hz),
    }[kind]()
    assert verdict(rig.block(signal)).condition == "no_fault_found"


@pytest.mark.parametrize("error", [0, 0.015, -0.02])
@pytest.mark.parametrize(("rpm", "knocks_per_rev"), [(1790, 1), (1790, 3), (1790, 4), (3000, 4)])
def test_knocks_locked_to_the_shaft_name_no_part(rpm, knocks_per_rev, error):
    rig = Rig(rpm, orders=NEARLY_WHOLE)
    signal = rig.noise() + rig.inverter(2) + rig.knocks(rig.turns * knocks_per_rev, 1)
    assert not conditions(rig.block(signal, nominal_rpm=rpm * (1 + error))) & set(PARTS)


@pytest.mark.parametrize("mains_hz", [50.0, 60.03])
@pytest.mark.parametrize("ramp", [0, 0.01, 0.05, 0.2])
def test_spikes_locked_to_the_mains_are_no_fault(mains_hz, ramp):
    rpm = 60 * 2 * mains_hz / BEARING.outer
    rig = Rig(rpm * (1 - ramp), 12, end_rpm=rpm * (1 + ramp))
    assert conditions(rig.block(rig.noise() + rig.knocks(rig.time_s * 2 * mains_hz, 1), tach=True)) <= {
        "no_fault_found"
    }


def test_naming_the_mains_frees_the_other_ones_frequency():
    rig = Rig(60 * 120 / BEARING.outer, 3)
    block = rig.block(rig.noise() + rig.fault("outer_race", slip=0), tach=True)
    assert verdict(block).condition == "not_assessed"
    assert "could be the mains' or the outer race's" in verdict(block).reason
    assert verdict(block, machine={"mains_hz": 50}).condition == "outer_race"


@pytest.mark.parametrize(("first_speed", "condition"), [(0.88, "no_fault_found"), (1, "not_assessed")])
def test_a_mains_line_seen_at_another_speed_is_no_doubt(first_speed, condition):
    rpm = 60 * 120 / BEARING.outer
    rig = Rig(rpm, 26)
    rig.turns = np.cumsum(np.interp(rig.time_s, [10, 12], [first_speed * rpm, rpm])) / 60 / rig.rate_hz
    spikes = rig.knocks(rig.time_s * 120, 0.5)
    assert results(rig.block(rig.noise() + spikes, tach=True))[-1].envelope.condition == condition


@pytest.mark.parametrize(("depth", "hz", "doubted"), [(0.2, 120, False), (0.25, 120, True), (0.2, 100, True)])
def test_only_the_same_mains_line_at_about_its_known_depth_is_trusted(depth, hz, doubted):
    def line(order, depth, hz):
        peaks = SimpleNamespace(orders=[order], heights=np.array([99]), powers=np.array([[depth**2]]))
        return MarkedSpectrum(None, peaks, np.array([False]), np.array([hz]), True)

    lines = MainsLines()
    assert not lines.doubt(line(4.1, 0.15, 120), [BEARING])
    assert bool(lines.doubt(line(BEARING.outer, depth, hz), [BEARING])) == doubted


def test_noise_is_no_fault():
    for seed in range(20):
        rig = Rig(500 + 370 * seed, 1 + seed % 8, 12_000, seed=seed)
        assert conditions(rig.block(rig.noise())) == {"no_fault_found"}


@pytest.mark.parametrize("gain", [1e-5, 1e6])
def test_the_signals_scale_does_not_matter(gain):
    rig = Rig(seconds=2)
    signal = rig.noise() + rig.fault("outer_race") + 3
    plain, scaled = verdict(rig.block(signal)), verdict(rig.block(gain * signal))
    assert scaled.faults[0].score == pytest.approx(plain.faults[0].score, rel=0.03)
    assert scaled.levels.kurtosis == pytest.approx(plain.levels.kurtosis, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"speed_sensor": "none", "nominal_rpm": None}, "speed is not known"),
        ({"nominal_rpm": 0.0}, "stopped"),
        ({"nominal_rpm": 60.0}, "revolutions are needed"),
        ({"channels": (Channel("a"),)}, "bearing is not known"),
        ({"channels": (Channel("a", BEARING, bandwidth_hz=300),)}, "too low"),
    ],
)
def test_what_cannot_be_judged_says_why_and_keeps_its_levels(changes, cause):
    rig = Rig(seconds=2)
    result = verdict(rig.block(rig.noise(), **changes))
    assert (result.condition, result.envelope.condition, result.severity) == (
        *["not_assessed"] * 2,
        "unknown",
    )
    assert cause in result.reason
    assert result.levels.rms_g == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("spoilt", [np.nan, np.inf, 0.0])
def test_a_broken_channel_is_not_assessed_and_leaves_its_neighbour_alone(spoilt):
    rig = Rig(seconds=2)
    broken, sound = verdicts(
        rig.block(np.full(len(rig.time_s), spoilt), rig.noise() + rig.fault("outer_race"))
    )
    assert (broken.condition, sound.condition) == ("not_assessed", "outer_race")
    assert "NaN" not in broken.model_dump_json()
