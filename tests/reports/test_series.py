"""The report of a life, when some of it could not be judged."""

import numpy as np
import pytest

from bearingwatch import api
from bearingwatch.core.results import FileResult
from bearingwatch.core.wear import Wear
from bearingwatch.reports.life import ChannelLife
from bearingwatch.reports.series import series_report
from tests.reports.test_motor_test import headline
from tests.support.recordings import RATE, RPM, outer_race
from tests.support.views import HEALTHY, STOPPED, analysis_of

KINDS = {
    ".": HEALTHY | {"wear": Wear(stage="steady", growth_db=0, limit_db=12)},
    "s": STOPPED | {"wear": None},
    "?": STOPPED | {"wear": None, "unassessed_cause": "silent", "speed_state": "running"},
}


@pytest.fixture(scope="module")
def life():
    fields = dict(analysis_of(["de"]).results[0])
    return lambda marks: [FileResult(**fields | KINDS[each], file=str(n)) for n, each in enumerate(marks)]


def headline_of(results, problems=()):
    return headline(series_report(results, [], {each.file: each.file for each in results}, problems, {}))


@pytest.mark.parametrize("marks", ["...?", "...?s", ".???.", "ssss.???."])
def test_a_life_that_ends_unassessed_or_mostly_was_is_not_healthy(life, marks):
    assert headline_of(life(marks)) == ("unknown", f"No fault found, but {marks.count('?')} not assessed")


@pytest.mark.parametrize("marks", [".??.", "..ssss", "ssss.?."])
def test_stops_and_a_short_lapse_leave_a_life_healthy(life, marks):
    assert headline_of(life(marks)) == ("ok", "No fault found")


def test_a_snapshot_that_could_not_be_read_counts(life):
    assert headline_of(life(".."), ["a: bad", "b: bad"]) == ("unknown", "No fault found, but 2 not assessed")


@pytest.mark.parametrize("level_g", [0, 1e-5])
def test_a_sensor_that_dies_after_the_first_snapshot_is_not_healthy(tmp_path, level_g):
    dead = level_g * np.random.default_rng(0).standard_normal((3, 2 * RATE))
    snapshots = np.vstack([outer_race(fault_g=0), dead])
    api.analyze_series(snapshots, RATE, rpm=RPM, bearing="6205", units="g").save_report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert headline(page)[0] != "ok" and "Wear is steady" not in page


@pytest.mark.parametrize(("marks", "stale"), [("..?", True), (".?s", True), ("..s", False), (".?.", False)])
def test_wear_is_stale_once_the_rig_has_run_unmeasured(life, marks, stale):
    assert ChannelLife("de", life(marks)).wear.stale is stale
