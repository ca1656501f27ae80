"""What has risen in the shaft's orders and the bands, on signals made independently of the simulator."""

from dataclasses import replace

import numpy as np
import pytest

from bearingwatch.core.bearings import find_bearing
from bearingwatch.core.limits import Limits
from bearingwatch.core.stream import Gap
from bearingwatch.pipeline.learning import BaselineLearner
from tests.support.signals import Rig, pipeline, results, verdict

HEALTHY = {1: 0.02, 2: 0.01, 3: 0.01, 8: 0.05, 13: 0.01}
MOTOR = {"machine": {"pole_pairs": 4}}


def motor(rig, risen=None, extra=0.0, **block):
    tones = sum(size * rig.tone(order=order) for order, size in (HEALTHY | (risen or {})).items())
    return rig.block(tones + rig.noise(0.1) + extra, **block)


def with_channel(block, **changes):
    return replace(block, info=replace(block.info, channels=(replace(block.info.channels[0], **changes),)))


def learned(block):
    learner = BaselineLearner(None)
    for analysis in pipeline().run([block]):
        learner.add(analysis)
    return learner.finish()


def kinds(result):
    return [each.kind for each in result.findings if each.alarm == "machine" and each.kind != "band"]


@pytest.fixture(scope="module")
def baseline():
    return learned(motor(Rig(seconds=2, seed=1)))


@pytest.mark.parametrize(
    ("kind", "order", "risen"),
    [
        ("unbalance", 1, {1: 0.1}),
        ("misalignment", 2, {2: 0.06, 3: 0.03}),
        ("looseness", 2, dict.fromkeys((0.5, 1.5, 3, 4, 5, 6), 0.04) | {2: 0.06}),
        ("electromagnetic", 8, {8: 0.2}),
        ("electromagnetic", 9, {7: 0.05, 9: 0.06}),
        ("order", 13, {13: 0.08}),
        ("order", 7, {7: 0.08}),  # 2% from twice the outer race's order
    ],
)
def test_two_seconds_at_a_nominal_speed_name_what_rose_and_spare_the_bearing(baseline, kind, order, risen):
    result = verdict(motor(Rig(1830, 2), risen, nominal_rpm=1797.0), baseline, **MOTOR)
    assert kinds(result) == [kind] and result.condition == "abnormal"
    assert result.findings[0].order == order and result.reason == result.findings[0].reason
    assert "bearing" not in {each.alarm for each in result.findings}


def test_the_symptom_is_given_as_measured(baseline):
    (finding, *_) = verdict(motor(Rig(seconds=2), {1: 0.2}), baseline).findings
    assert finding.rise_db == pytest.approx(20, abs=1.5)
    assert finding.velocity_mm_s == pytest.approx(0.2 / 2**0.5 * 9807 / (2 * np.pi * 29.95), rel=0.05)


def test_a_changed_band_is_the_bearings_only_with_impacts_or_where_the_envelope_cannot_judge(baseline):
    def alarm(block):
        (band,) = (each for each in verdict(block, baseline).findings if each.kind == "band")
        return band.alarm

    rig = Rig(seconds=2)
    whining = motor(rig, extra=0.1 * rig.tone(3500))
    assert alarm(whining) == "machine"
    assert alarm(motor(rig, extra=rig.fault("outer_race"))) == "bearing"
    assert alarm(with_channel(whining, bandwidth_hz=400.0)) == "bearing"


def test_a_loose_parts_knocks_spare_the_bearing(baseline):
    rig = Rig(seconds=3)
    result = verdict(motor(rig, {2: 0.06, 3: 0.04}, rig.knocks(rig.turns, 0.1)), baseline)
    assert {"looseness", "impacts"} <= set(kinds(result))
    assert "bearing" not in {each.alarm for each in result.findings}


def test_faint_harmonics_that_stand_out_of_averaged_noise_tell_looseness_from_misalignment(baseline):
    faint = dict.fromkeys((4, 5, 6, 7), 0.016)
    assert kinds(verdict(motor(Rig(seconds=4), faint | {2: 0.06}), baseline)) == ["looseness"]


def test_noise_between_strong_tones_is_friction_and_tones_that_move_are_not():
    def whining(rig, tones_hz, extra=0.0):
        return motor(rig, extra=extra + sum(map(rig.tone, tones_hz)))

    rig, tones_hz = Rig(seconds=2), (2250, 3600, 5700, 9000)
    baseline = learned(whining(Rig(seconds=2, seed=1), tones_hz))
    hiss = np.diff(rig.noise(0.5), prepend=0)
    assert kinds(verdict(whining(rig, tones_hz, hiss), baseline)) == ["friction"]
    assert "friction" not in kinds(verdict(whining(rig, [1.26 * each for each in tones_hz]), baseline))


def test_a_rise_of_the_high_floor_is_friction_and_one_of_everything_is_not(baseline):
    rig = Rig(seconds=2)
    hiss = np.diff(rig.noise(0.25), 2, prepend=[0, 0])
    assert kinds(verdict(motor(rig, extra=hiss), baseline)) == ["friction"]
    louder = motor(rig)
    assert not kinds(verdict(replace(louder, samples=4 * louder.samples), baseline))


@pytest.mark.parametrize("part", ["outer_race", "inner_race", "rolling_element"])
def test_a_bearings_lines_and_sidebands_are_not_the_shafts(baseline, part):
    rig = Rig(seconds=3)
    result = verdict(motor(rig, extra=rig.fault(part, ring_hz=1500, jitter=0.002)), baseline, **MOTOR)
    assert result.condition == part and not kinds(result)


def test_with_no_baseline_it_is_named_against_the_units_history_and_clears_again():
    rig = Rig(seconds=11)
    found = results(motor(rig, {1: np.where(abs(rig.time_s - 7) < 2, 0.15, 0.02)}, tach=True))
    assert [kinds(each) for each in found[4:]] == [[], [], *[["unbalance"]] * 3, [], []]


@pytest.mark.parametrize(("hz", "learned_rpm", "rpm"), [(60, 685, 719), (840, 712, 681.08)])
def test_mains_hum_that_moves_onto_an_order_is_no_finding(hz, learned_rpm, rpm):
    def humming(rpm, seed):
        rig = Rig(rpm, 3, seed=seed)
        return motor(rig, extra=0.1 * rig.tone(hz), tach=True)

    assert not kinds(verdict(humming(rpm, 1), learned(humming(learned_rpm, 2))))


def test_behind_a_belt_the_channels_own_shaft_has_its_unbalance_and_its_bearing():
    def driven(rig, size, extra=0.0):
        return with_channel(motor(rig, {1.62: size}, extra, tach=True), speed_ratio=1.62)

    baseline, rig = learned(driven(Rig(seconds=3, seed=1), 0.03)), Rig(seconds=3)
    result = verdict(driven(rig, 0.2), baseline)
    assert kinds(result) == ["unbalance"] and result.findings[0].order == 1.62
    assert [result.levels.shaft_1x_mm_s, result.findings[0].velocity_mm_s] == pytest.approx(
        [4.55] * 2, rel=0.05
    )
    impacts = rig.knocks(rig.turns * 1.62 * rig.orders.outer, 0.1)
    assert verdict(driven(rig, 0.03, impacts)).condition == "outer_race"


def test_a_fault_says_which_of_a_channels_bearings_it_is_on():
    other = find_bearing("6203")
    rig = Rig(seconds=3)
    block = motor(rig, extra=rig.knocks(rig.turns * other.outer * 0.995, 0.1, jitter=0.01), tach=True)
    result = verdict(with_channel(block, other_bearings=(other,)))
    assert (result.condition, result.faults[0].bearing) == ("outer_race", 1)
    assert "other bearing 1" in result.reason


@pytest.mark.parametrize(
    ("limits", "severity"),
    [
        ({"rms_limits_g": Limits(0.2, 0.4)}, "ok"),
        ({"rms_limits_g": Limits(0.05, 0.4)}, "warning"),
        ({"rms_limits_g": Limits(None, 0.1)}, "danger"),
        ({"velocity_limits_mm_s": Limits(0.2, 0.5)}, "danger"),
    ],
)
def test_absolute_limits_hold_from_the_first_second(limits, severity):
    result = verdict(with_channel(motor(Rig(seconds=2)), **limits))
    assert result.severity == severity and {each.alarm for each in result.findings} <= {"level"}


def test_with_a_nominal_speed_a_start_is_no_unbalance():
    rig = Rig(seconds=7)
    assert not any(map(kinds, results(motor(rig, {1: np.where(rig.time_s < 3, 0.0, 0.2)}))))


def unbalanced(rpm, order_1=0.2):
    """With a load that keeps its limit."""
    block = motor(Rig(rpm, 6), {1: order_1}, tach=True, load=10)
    load = replace(block.info.auxiliaries[0], limits=Limits(50, 60))
    return replace(block, info=replace(block.info, auxiliaries=(load,)))


@pytest.mark.parametrize("then", ["a dead sensor after a gap", "a speed that the baseline lacks"])
def test_an_unbalance_is_not_cleared_by_what_cannot_judge_it(then):
    stream = pipeline(learned(motor(Rig(seconds=4, seed=1), tach=True, load=10)))
    first, repaired = unbalanced(1797), unbalanced(1797, HEALTHY[1])
    assert stream.push(first)[-1].causes[0]["machine"]
    blind = unbalanced(1797 if "dead" in then else 1200)
    if "dead" in then:
        blind.samples[0] = 0
        stream.push(Gap("a break"))
    analyses = stream.push(replace(blind, start=first.stop))
    assert len(analyses) == 6 and all(each.causes[0].get("machine", "as it is") for each in analyses)
    assert stream.push(replace(repaired, start=2 * first.stop))[-1].causes[0]["machine"] is None
