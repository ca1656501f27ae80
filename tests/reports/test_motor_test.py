"""The report of several motors' tests."""

import json
import re
from base64 import b64decode

import numpy as np
import pytest

from bearingwatch.core.messages import now
from bearingwatch.core.motor_test import Cause
from bearingwatch.detectors.tracks.cells import CENTRES_RPM
from bearingwatch.detectors.tracks.columns import COLUMNS, order_column
from bearingwatch.detectors.tracks.track import Track, pack
from bearingwatch.pipeline.motor_test.detail import Curve
from bearingwatch.pipeline.motor_test.run import MotorTestPlan, MotorTestRun
from bearingwatch.reports.motor_test import motor_test_report, motor_tests_report
from bearingwatch.reports.track_figures import campbell_figures, curve_figure
from tests.support.views import STOPPED, analysis_of

CELLS = [40, 41, 60, 61]  # two held speeds, and nothing between them


@pytest.fixture(scope="module")
def judged():
    run = MotorTestRun(MotorTestPlan("b", "synthetic", now(), "m"))
    run.add(analysis_of(["de"]))
    return run.finish()


def motor(judged, name, verdict):
    cause = Cause(verdict="fail", kind="order", subject="order 24", reason="Loud.", channel="de", order=24)
    changes = {"motor_id": name, "verdict": verdict, "causes": [cause] * (verdict == "fail")}
    return judged.model_copy(update={"record": judged.record.model_copy(update=changes)})


def track_with_a_tone(order):
    levels_db = np.full((len(CELLS), COLUMNS), -70, np.float32)
    levels_db[:, order_column(order)] = -20
    ones, rpm = [1.0] * len(CELLS), CENTRES_RPM[CELLS].tolist()
    return Track(
        cells=CELLS, rpm=rpm, durations_s=ones, averages=ones, loads=[None] * 4, levels=pack(levels_db)
    )


def headline(report):
    return re.search(r'class="verdict (\w+)"><strong>. (.*?)</strong>', report).groups()


def test_ten_motors_are_ten_lines_and_no_time_series(judged):
    report = motor_tests_report([motor(judged, f"<i>{n}", "pass" if n else "fail") for n in range(10)])
    assert headline(report) == ("danger", "1 fail, 9 pass")
    drawn = re.search(r"Order 24 on de</figcaption><script[^>]*>(.*?)</script>", report)
    assert [each["name"] for each in json.loads(drawn[1])["data"]] == [
        f"&lt;i&gt;{n}" for n in [*range(1, 10), 0]
    ]
    text = report.partition("</main>")[0]
    assert "<i>" not in text and "Trend" not in text and "SIMULATED" in text


def test_a_file_that_was_not_judged_keeps_a_report_from_passing(judged):
    report = motor_tests_report([motor(judged, "a", "pass")], ["b.wav: it is cut short"])
    assert headline(report) == ("warning", "1 pass, 1 not judged")


def test_a_channel_that_was_not_assessed_has_no_healthy_row(judged):
    (channel,) = judged.channels
    unassessed = channel.model_copy(update={"result": channel.result.model_copy(update=STOPPED)})
    test = motor(judged, "a", "invalid").model_copy(update={"channels": [unassessed]})
    assert '<tr class="unknown"><td>de<' in motor_test_report(test.record, test)


def test_a_record_whose_tracks_are_lost_still_has_a_report(judged):
    assert "Only the record" in motor_test_report(judged.record, None, plotly_url="plotly.js")


def test_no_line_or_band_crosses_speeds_that_were_not_run():
    levels = {"levels_db": [-20, -20, -20, 0], "expected_db": [-20] * 4, "limits_db": [-10] * 4}
    curve = Curve(name="order 24", order=24, failed=True, **levels)
    band, limit, measured, over = curve_figure(track_with_a_tone(24), curve, "g")["data"]
    assert measured["y"] == [0.1, 0.1, None, 0.1, 1, None]
    assert (band["x"].count(None), limit["x"].count(None), over["y"]) == (2, 2, [1])


def test_the_campbell_diagram_puts_a_tone_at_its_frequency():
    track = track_with_a_tone(24)
    heatmap = campbell_figures(track, [], "g")["Campbell diagram"]["data"][0]
    table = np.frombuffer(b64decode(heatmap["z"]["bdata"]), "<f4").reshape(-1, CELLS[-1] - CELLS[0] + 1)
    for cell, rpm in zip(CELLS, track.rpm, strict=True):
        found_hz = heatmap["y0"] + heatmap["dy"] * np.nanargmax(table[:, cell - CELLS[0]])
        assert found_hz == pytest.approx(24 * rpm / 60, abs=heatmap["dy"])
    assert np.isnan(table[:, 2:-2]).all()
