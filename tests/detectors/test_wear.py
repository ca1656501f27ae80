"""Wear on a live signal, and its stages."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.detectors.detector import AnalysisContext
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.detectors.levels.reference import OperatingPoint
from bearingwatch.detectors.wear.life import SNAPSHOTS, Life, Look
from bearingwatch.detectors.wear.reference import MAX_CLASSES, References
from bearingwatch.detectors.wear.trend import MAX_POINTS
from tests.support.signals import Rig, pipeline

RATE_HZ = 4000


class Bench:
    """Noise from a shaft with a tach, in pieces that follow each other with no gap."""

    def __init__(self, history=None, **block):
        self.pipeline, self.start, self.block = pipeline(), 0, {"tach": True} | block
        self.context = AnalysisContext(history=history)

    def run(self, seconds, level_db=0.0, end_db=None, rpm=1800, **block):
        rig = Rig(rpm, seconds, RATE_HZ, seed=self.start)
        levels_db = np.linspace(level_db, level_db if end_db is None else end_db, len(rig.time_s))
        piece = rig.block(rig.noise(0.1) * 10 ** (levels_db / 20), **self.block | block)
        analyses = self.pipeline.push(
            replace(piece, start=self.start, time=self.start / RATE_HZ), self.context
        )
        self.start += len(rig.time_s)
        return [each.results[0] for each in analyses]

    def restarted(self):
        self.pipeline.flush(self.context)
        return Bench(UnitHistory.model_validate_json(self.pipeline.history().model_dump_json()), **self.block)


def stages(results):
    return list(dict.fromkeys(each.wear.stage for each in results))


def is_worn(result):
    return any(each.kind == "wear" for each in result.findings)


def test_growth_goes_through_each_stage_with_a_forecast_that_holds():
    bench = Bench(load=10)
    results = bench.run(30) + bench.run(150, 0, 12)
    assert stages(results) == ["steady", "growing", "severe"]
    limit_s = next(n for n, each in enumerate(results) if each.wear.stage == "severe")
    assert all(each.severity == "danger" and is_worn(each) for each in results[limit_s:])
    growing = [(n, each.wear) for n, each in enumerate(results) if each.wear.stage == "growing"]
    for now_s, wear in growing[:-12]:
        assert wear.hours_to_limit[0] <= (limit_s - now_s) / 3600 <= wear.hours_to_limit[1]
        assert wear.rate_db_per_hour == pytest.approx(12 / 150 * 3600, rel=0.2)
    wear = results[-1].wear
    assert 30 < 3600 * wear.onset_hours < 60 and wear.hours_to_limit is None
    assert (wear.running_hours, wear.revolutions) == pytest.approx((180 / 3600, 5400), rel=0.02)


def test_run_in_lowers_the_reference():
    bench = Bench(load=10)
    bench.run(30, 4, 0), bench.run(60)
    assert bench.run(25, 4)[-1].wear.growth_db == pytest.approx(4, abs=0.5)


def test_speed_load_and_a_short_noise_are_not_wear():
    bench = Bench(load=10)
    results = bench.run(30) + bench.run(8, 12) + bench.run(15)
    results += bench.run(40, 12, rpm=3600) + bench.run(40, 5, load=20)
    assert stages(results) == ["steady"]


def test_with_no_speed_sensor_a_rise_without_damage_may_be_a_start():
    bench = Bench(tach=False)
    assert stages(bench.run(25) + bench.run(35, 12)) == ["steady"]


def test_severe_wear_outlasts_a_new_speed_and_a_restart():
    bench = Bench()
    before = (bench.run(25) + bench.run(20, 11) + bench.run(25, 3, rpm=900))[-1].wear
    assert before.stage == "severe"
    after = bench.restarted().run(15, 11)
    assert all(map(is_worn, after[2:])) and after[-1].wear.running_hours > before.running_hours


def test_a_stop_counts_no_hours_and_a_repaired_or_louder_motor_after_it_is_not_worn():
    bench = Bench(load=10)
    worn = (bench.run(25) + bench.run(20, 11))[-1]
    stopped = bench.run(8, -40, rpm=0)[-1]
    assert is_worn(worn) and stopped.wear.running_hours < worn.wear.running_hours + 4 / 3600
    repaired = bench.run(40, 4)
    assert not any(map(is_worn, repaired)) and repaired[-1].wear.stage == "steady"
    bench.run(8, -40, rpm=0)
    assert stages(bench.run(50, 9)) == ["steady"]


def test_wear_is_stale_while_the_sensor_is_dead_and_absent_while_it_is_off():
    bench = Bench()
    assert not bench.run(12)[-1].wear.stale
    assert bench.run(3, -1000)[-1].wear.stale and bench.run(3, -60)[-1].wear is None
    assert not bench.run(3)[-1].wear.stale


def test_another_unit_starts_afresh():
    bench = Bench()
    bench.run(25), bench.run(20, 11)
    bench.context = AnalysisContext("next")
    wear = bench.run(10, 11)[-1].wear
    assert wear.stage == "steady" and wear.running_hours <= 10.1 / 3600
    assert len(json.dumps(bench.pipeline.history().channels["a"]["wear"])) < 2000


def lived(rises_db, spall):
    life, wears = Life(), []
    for rise_db in rises_db:
        life.run(600, 1800)
        life.add(Look(rise_db, spall, spall), SNAPSHOTS)
        wears.append(life.wear())
    return life, wears


@pytest.mark.parametrize(("spall", "stage"), [(True, "severe"), (False, "growing")])
def test_an_old_spall_has_a_lower_limit_and_a_plateau_has_no_forecast(spall, stage):
    _, wears = lived([0] * 10 + [6] * 30, spall)
    assert wears[16].stage == "growing" and wears[-1].stage == stage and wears[-1].hours_to_limit is None


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=40), st.booleans())
def test_any_life_stays_small_and_its_forecasts_are_ranges(rises_db, spall):
    life, wears = lived(np.repeat(rises_db, 5).tolist(), spall)
    assert len(life.trend.points) < MAX_POINTS and len(life.rises_db) <= SNAPSHOTS.growing_looks
    for wear in wears:
        assert wear.growth_db >= 0 and (wear.onset_hours is None) == (wear.stage == "steady")
        assert not wear.hours_to_limit or 0 <= wear.hours_to_limit[0] <= wear.hours_to_limit[1]


def test_the_classes_of_speed_and_load_are_bounded():
    references = References()
    for rpm in np.geomspace(10, 100_000, 200):
        for load in (-9, 3, 9):
            references.at(OperatingPoint(rpm, load), 10)
    assert len(references.classes) == MAX_CLASSES


def test_wear_is_stale_while_the_tach_is_lost():
    bench, rig = Bench(), Rig(1800, 10, RATE_HZ)
    assert not bench.run(40)[-1].wear.stale
    block = rig.block(rig.noise(0.5), tach=True)
    block.samples[-1] = 0
    result = bench.pipeline.push(replace(block, start=bench.start), bench.context)[-1].results[0]
    assert (result.speed_state, result.wear.stale) == ("lost", True)
