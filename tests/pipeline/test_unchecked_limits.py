"""A limit that is set and cannot be checked is never shown as kept."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from bearingwatch.alarms.causes import causes_of
from bearingwatch.alarms.manager import AlarmManager
from bearingwatch.alarms.settings import AlarmSettings, TripSettings
from bearingwatch.alarms.trip import TripLatch
from bearingwatch.alarms.trip_rules import TripRules
from bearingwatch.core.limits import Limits
from bearingwatch.core.messages import Trip
from bearingwatch.core.stream import Auxiliary
from bearingwatch.pipeline.motor_test.run import MotorTestPlan, MotorTestRun
from tests.support.signals import Rig, pipeline, results, verdict

WIDE = Limits(100, 200)


def limited(seconds=6.0, fault_g=0.0, **channel):
    rig = Rig(seconds=seconds, rate_hz=12_000)
    block = rig.block(rig.noise(0.1) + rig.fault("outer_race", fault_g), tach=seconds > 1)
    return replace(block, info=replace(block.info, channels=(replace(block.info.channels[0], **channel),)))


def heated(degrees, fault_g=0.0):
    """With a temperature for each second."""
    block = limited(len(degrees), fault_g)
    samples = np.insert(block.samples, 1, np.repeat(degrees, 12_000), axis=0)
    auxiliaries = (Auxiliary("winding", "C", limits=WIDE),)
    return replace(block, info=replace(block.info, auxiliaries=auxiliaries), samples=samples)


def verdict_of_test(block):
    run = MotorTestRun(MotorTestPlan("b", "file", datetime(2027, 1, 1, tzinfo=UTC), "M1", None, None, None))
    for analysis in pipeline().run([block]):
        run.add(analysis)
    return run.finish().record


def test_limits_with_unknown_units_leave_the_channel_unassessed_and_its_test_invalid():
    block = limited(units_known=False, rms_limits_g=WIDE)
    result, record = verdict(block), verdict_of_test(block)
    assert (result.condition, result.unassessed_cause) == ("not_assessed", "unchecked")
    assert result.level_severity == "unknown" and "units are unknown" in result.unchecked["level"]
    assert record.verdict == "invalid" and "units are unknown" in record.reasons[0]
    assert verdict_of_test(limited(rms_limits_g=WIDE)).verdict == "pass"


def test_a_velocity_limit_needs_enough_signal_but_not_in_the_short_end_of_a_long_one():
    assert "under 0.3 s" in verdict(limited(0.28, velocity_limits_mm_s=WIDE)).unchecked["level"]
    assert results(limited(2.1, velocity_limits_mm_s=WIDE))[-1].severity == "ok"
    assert results(limited(2.1, velocity_limits_mm_s=Limits(0.01)))[-1].severity == "warning"


def test_an_auxiliary_that_dies_over_its_limit_does_not_clear_its_alarm():
    analyses = list(pipeline().run([heated([50, 150, np.nan, 50])]))[:4]
    assert [each.results[0].severity for each in analyses] == ["ok", "warning", "unknown", "ok"]
    assert "machine" not in analyses[2].causes[0] and analyses[3].causes[0]["machine"] is None
    assert "winding" in causes_of(analyses[2], 0)["unwatched"].reason


def test_a_fault_is_still_named_and_does_not_hide_the_unchecked_limit():
    *_, analysis = pipeline().run([heated([np.nan] * 3, fault_g=0.1)])
    assert analysis.results[0].condition == "outer_race" and "winding" in analysis.results[0].reason
    assert "winding" in causes_of(analysis, 0)["unwatched"].reason


def test_a_motor_cannot_pass_if_an_auxiliary_was_lost_for_a_moment():
    block = heated([50, 50, 50, np.nan, 50, 50])
    assert verdict_of_test(block).verdict == "invalid" and "winding" in verdict(block).unchecked["machine"]


@pytest.mark.parametrize(("alarm", "tripped"), [("machine", True), ("level", False)])
def test_the_trip_acts_on_losing_a_limit_that_it_depends_on(alarm, tripped):
    latch = TripLatch(Trip(bench="b", source="file", enabled=True), lambda: None, lambda *_: None)
    alarms = AlarmManager(AlarmSettings(), "b", "file", {})
    rules = TripRules(TripSettings(enabled=True, alarms=[alarm]), latch, alarms, True)
    for analysis in pipeline().run([heated([50, 50, np.nan, np.nan, np.nan])]):
        rules.judge([(analysis.results[0], causes_of(analysis, 0))])
    assert latch.state.tripped == tripped
