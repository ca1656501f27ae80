"""Phase currents and other auxiliaries, from the samples to the result and the alarms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bearingwatch
from bearingwatch.alarms.causes import causes_of
from bearingwatch.core.limits import Limits
from bearingwatch.core.stream import Auxiliary, Block, StreamInfo
from bearingwatch.dsp.three_phase import measure_currents
from tests.support.signals import Rig, pipeline

RATE_HZ = 25_600


def phases(hz=120.0, end_hz=None, unbalance=0.0, seconds=1, amperes=50.0, seed=0):
    """With a fifth harmonic of 4%, an inverter's ripple, noise and offsets."""
    rng, time_s = np.random.default_rng(seed), np.arange(seconds * RATE_HZ) / RATE_HZ
    angle = 2 * np.pi * (hz + ((end_hz or hz) - hz) * time_s / seconds / 2) * time_s
    lag = 2 * np.pi / 3 * np.arange(3)[:, None]
    lines = np.cos(angle - lag) + unbalance * np.cos(angle + lag + 1) + 0.04 * np.cos(5 * (angle - lag))
    ripple = np.cos(2 * np.pi * 8000 * time_s + 2 * angle + lag)
    return 2**0.5 * amperes * lines + 4 * ripple + rng.normal(0.1, 0.05, (3, len(time_s)))


def auxiliaries(rows, limits=None):
    return tuple(Auxiliary(f"i_{each}", "A", phase=each, limits=limits) for each in "abc"[: len(rows)])


def measured(rows):
    return measure_currents(Block(StreamInfo("file", RATE_HZ, (), auxiliaries(rows)), 0, np.float32(rows), 0))


def analysed(rows, gain=1.0, limits=None):
    rig = Rig(1800, rows.shape[1] / RATE_HZ)
    block = rig.block(rig.noise(gain))
    info = replace(block.info, auxiliaries=auxiliaries(rows, limits))
    return list(pipeline().run([Block(info, 0, np.float32([*block.samples, *rows]), 0)]))


@given(
    hz=st.floats(20, 600),
    growth=st.floats(0.8, 1.3),
    unbalance=st.floats(0, 0.4),
    order=st.permutations(range(3)),
    count=st.sampled_from([2, 3]),
)
def test_the_figures_hold_in_any_phase_order_and_on_ramps(hz, growth, unbalance, order, count):
    currents = measured(phases(hz, growth * hz, unbalance)[order[:count]])
    assert currents.problem is None
    assert currents.unbalance_percent == pytest.approx(100 * unbalance, abs=0.3)
    assert currents.frequency_hz == pytest.approx(hz * (1 + growth) / 2, rel=2e-3)


def test_one_current_gives_its_size_and_distortion():
    currents = measured(phases()[:1])
    assert (currents.fundamental_a, currents.distortion_percent) == pytest.approx((50, 4), rel=0.02)
    assert currents.unbalance_percent is None


@pytest.mark.parametrize(
    "gains", [(1, 0, 1), (0, 1, 0), (1, 0), (1, -1, 1), (1, -1), (1, 1, 2), (np.nan, 1, 1)]
)
def test_a_failed_sensor_is_no_motor_fault(gains):
    rows = phases()[: len(gains)] * np.array(gains)[:, None]
    (analysis,) = analysed(rows)
    causes = causes_of(analysis, 0)
    assert causes["sensor"].names == ("current",) and not causes.get("machine")


def test_a_dead_sensor_leaves_the_other_two_to_judge_and_an_open_phase_is_the_motors():
    assert measured(phases(unbalance=0.1) * [[1], [0], [1]]).unbalance_percent == pytest.approx(10, abs=0.3)
    open_phase = measured(phases()[0] * [[1], [-1], [0]])
    assert open_phase.problem is None and open_phase.unbalance_percent == pytest.approx(100, abs=1)


def test_idle_sensors_that_pick_up_the_mains_say_nothing():
    hum = 0.1 * np.sin(2 * np.pi * 50 * np.arange(RATE_HZ) / RATE_HZ) * [[1], [0.8], [0.3]]
    assert not measured(hum).model_dump(exclude_none=True)


def test_currents_that_are_all_not_numbers_are_a_sensor_problem():
    assert "i_a and i_b and i_c are not numbers" in measured(phases() * np.nan).problem


def test_auxiliaries_are_judged_even_beside_a_dead_accelerometer():
    (analysis,) = analysed(phases(unbalance=0.09), gain=0, limits=Limits(40, 52))
    result = analysis.results[0]
    assert result.auxiliaries["i_a"] == pytest.approx(0.1, abs=0.01)
    assert np.mean(list(result.auxiliaries_rms.values())) == pytest.approx(50.3, abs=0.3)
    assert analysis.causes[0]["machine"].names == ("current_unbalance", "auxiliary")
    assert result.severity == "danger"


def test_the_alarm_stands_while_the_currents_cannot_be_judged():
    rows = np.concatenate([phases(unbalance=0.1, seconds=2), np.zeros((3, RATE_HZ)), phases()], axis=1)
    causes = [each.causes[0] for each in analysed(rows)]
    assert causes[1]["machine"] and "machine" not in causes[2] and causes[3]["machine"] is None


def test_currents_alone_get_one_result_that_judges_no_bearing(tmp_path):
    (healthy,) = bearingwatch.analyze(phases(), RATE_HZ, units="A")
    assert (healthy.channel, healthy.condition, healthy.levels.rms_g) == ("currents", "no_fault_found", None)
    assert "no bearing is judged" in healthy.reason and healthy.envelope.condition == "not_assessed"
    np.savetxt(tmp_path / "i.csv", phases(unbalance=0.1).T, "%.2f", ",", header="Iu,Iv,Iw", comments="")
    (shorted,) = bearingwatch.analyze_file(tmp_path / "i.csv", RATE_HZ)
    assert [each.kind for each in shorted.findings] == ["current_unbalance"]
    (idle,) = bearingwatch.analyze(np.zeros((3, RATE_HZ)), RATE_HZ, units="A")
    assert idle.condition == "not_assessed"


def test_a_current_tells_the_pole_pairs_so_that_a_magnetic_order_is_named():
    rig, rows = Rig(1800, 6), phases(hz=120, seconds=6)
    block = rig.block(rig.noise(0.1) + np.where(rig.time_s < 3, 0.05, 0.4) * rig.tone(order=8), tach=True)
    rows = [block.samples[0], *rows, block.samples[1]]
    block = Block(replace(block.info, auxiliaries=auxiliaries("abc")), 0, np.float32(rows), 0)
    *_, last = pipeline().run([block])
    assert last.causes[0]["machine"].names == ("electromagnetic",)
