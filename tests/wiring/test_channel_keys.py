"""A channel's ratio, bearings and limits: from the configuration or the options, and through a capture."""

from contextlib import closing
from threading import Event

import numpy as np
import pytest

import bearingwatch
from bearingwatch.core.bearings import find_bearing
from bearingwatch.core.errors import UserError
from bearingwatch.recordings.writer import RecordingWriter
from bearingwatch.wiring.config import BenchConfig, load_config
from bearingwatch.wiring.options import RecordingOptions
from bearingwatch.wiring.pipelines import build_pipeline
from bearingwatch.wiring.recordings import open_all
from bearingwatch.wiring.sources import synthetic_feed
from tests.support.signals import Rig

BENCH = """
[speed]
kind = "fixed"
rpm = 1200

[[channels]]
name = "spindle"
bearing = "6205"
speed_ratio = 1.5
other_bearings = ["6203", { orders = [7.092, 8.908, 8.394] }]
warning_rms_g = 0.1
danger_rms_g = 0.2

[[auxiliaries]]
name = "winding"
unit = "C"
warning_rms = 80
"""


@pytest.fixture(scope="module")
def signal():
    rig = Rig(1800, 2, orders=find_bearing("6203"))
    return rig.noise(0.2) + rig.fault("outer_race", 0.2)


def test_they_reach_analyze_and_a_capture_needs_none_of_them_again(tmp_path, signal):
    (config := tmp_path / "bench.toml").write_text(BENCH)
    table, columns = tmp_path / "run.csv", np.c_[signal, np.full(len(signal), 90)]
    np.savetxt(table, columns, "%.4f", ",", header="spindle (g),winding", comments="")
    (recording,) = open_all([table], RecordingOptions(sample_rate=25_600), load_config(config))
    with RecordingWriter(tmp_path / "capture.tdms", recording.info) as writer:
        for block in recording.blocks():
            writer.write(block)
    for (result,) in (
        bearingwatch.analyze_file(table, 25_600, config=config),
        bearingwatch.analyze_file(tmp_path / "capture.tdms"),
    ):
        assert (result.condition, result.faults[0].bearing, result.severity) == ("outer_race", 1, "danger")
        assert [each.kind for each in result.findings] == ["auxiliary", "level"]


def test_options_give_the_ratio_and_the_other_bearing(signal):
    (result,) = bearingwatch.analyze(
        signal, 25_600, rpm=1200, speed_ratio=1.5, bearing=6205, other_bearing=6203
    )
    assert (result.condition, result.faults[0].bearing) == ("outer_race", 1)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("warning_rms_g = 0.1", "warning_rms_g = 1", "over the danger limit"),
        ('bearing = "6205"', "", "with other_bearings"),
        ('"6203"', '"no such"', "not in the catalogue"),
    ],
)
def test_mistakes_are_named(tmp_path, right, wrong, message):
    (config := tmp_path / "bench.toml").write_text(BENCH.replace(right, wrong))
    with pytest.raises(UserError, match=message):
        load_config(config)


def synthetic_result(name):
    config = BenchConfig.model_validate({"channels": [{"name": name, "danger_rms_g": 0.001}]})
    with closing(synthetic_feed(config, None, 0).source.stream(Event())) as blocks:
        return next(build_pipeline(config, []).run(blocks)).results[0]


def test_the_synthetic_bench_takes_a_channels_limits_and_refuses_those_of_one_that_it_lacks():
    assert synthetic_result("drive_end").level_severity == "danger"
    with pytest.raises(UserError, match=r"spindle has limits.*It has drive_end"):
        synthetic_result("spindle")
