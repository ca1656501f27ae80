"""`analyze --series`, and the same from Python."""

import csv
import json
import pickle

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from bearingwatch import api
from bearingwatch.cli.main import app
from bearingwatch.core.errors import UserError

RATE_HZ = 12_800
LEVELS_DB = [0] * 10 + list(range(1, 15))


def snapshots(levels_db=LEVELS_DB):
    """Two sensors, of which the first wears."""
    noise = 0.1 * np.random.default_rng(0).standard_normal((len(levels_db), 2, RATE_HZ // 10))
    noise[:, 0] *= 10 ** (np.array(levels_db)[:, None] / 20)
    return noise.astype(np.float32)


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def wears(results):
    return [each.wear for each in results]


@pytest.fixture(scope="module")
def life():
    return api.analyze_series(snapshots(), RATE_HZ, interval=60, rpm=1500)


@pytest.fixture
def folder(tmp_path):
    for place, each in enumerate(snapshots()):
        soundfile.write(tmp_path / f"{place}.wav", each.T, RATE_HZ, "FLOAT")
    return tmp_path


def test_each_result_uses_only_the_snapshots_up_to_its_own(life):
    assert list(dict.fromkeys(each.wear.stage for each in life[::2])) == ["steady", "growing", "severe"]
    assert life[-2].severity == "danger" and {each.wear.stage for each in life[1::2]} == {"steady"}
    assert (life[-1].wear.running_hours, life[-1].wear.revolutions) == pytest.approx(
        (23 / 60, 23 * 1500), 1e-4
    )
    assert wears(api.analyze_series(snapshots()[:19], RATE_HZ, interval=60, rpm=1500)) == wears(life[:38])
    assert pickle.loads(pickle.dumps(life)) == life


def test_a_folder_and_an_array_in_a_file_give_the_same(life, folder, tmp_path_factory):
    np.save(path := tmp_path_factory.mktemp("array") / "life.npy", snapshots())
    for name in (folder, path):
        run = analyze(name, "--series", "--interval", 60, "--rpm", 1500, "--sample-rate", RATE_HZ, "--json")
        found = [json.loads(each)["wear"] for each in run.stdout.splitlines()]
        assert run.exit_code == 0 and found == [each.model_dump(mode="json") for each in wears(life)]


def test_a_bad_file_loses_nothing_else(folder, tmp_path_factory):
    (folder / "12.wav").write_bytes(b"RIFF")
    report = tmp_path_factory.mktemp("report") / "life.html"
    run = analyze(folder, "--series", "--interval", 60, "--report", report)
    assert run.exit_code == 2 and "12.wav" in run.stderr and "1 of 24" in run.stderr
    assert "ch1: Wear is severe" in run.stdout and "First danger: " in run.stdout
    assert all(each in report.read_text("utf-8") for each in ("12.wav", "Onset after", "<td>23 min"))


def test_the_table_has_every_snapshot_and_is_not_read_as_one(life, folder):
    for _ in range(2):
        assert analyze(folder, "--series", "--interval", 60, "-o", folder / "life.csv").exit_code == 0
    with (folder / "life.csv").open(encoding="utf-8-sig") as table:
        assert [row["wear_stage"] for row in csv.DictReader(table)] == [
            row["wear_stage"] for row in life.rows()
        ]


def test_hours_come_from_the_files_own_times_or_not_at_all(folder, caplog):
    undated = api.analyze_series(folder)[-2].wear
    assert undated.stage == "severe" and undated.running_hours is undated.onset_hours is None
    dated = [(folder / f"{n}.wav").rename(folder / f"2024-05-01_{2 * n:02}.00.00.wav") for n in range(4)]
    assert api.analyze_series(dated)[-1].wear.running_hours == 6
    assert api.analyze_series(dated[::-1])[-1].wear.running_hours == 0 and "Check the order" in caplog.text


@pytest.mark.parametrize(
    "levels_db",
    [[0] * 7 + [-30] * 20 + [0] * 9, [-25] * 8 + [0] * 14, [0] * 9 + [20, 0, 0, 20, 0]],
    ids=["a long stop", "recorded before the start", "knocks"],
)
def test_these_are_not_wear(levels_db):
    results = api.analyze_series(snapshots(levels_db)[:, 0], RATE_HZ, interval=10)
    assert {each.wear.stage for each in results} == {"steady"}
    assert "danger" not in {each.severity for each in results}


def test_channels_that_are_named_after_their_files_go_by_place(tmp_path):
    for place, each in enumerate(snapshots()):
        np.savetxt(tmp_path / f"{place}.csv", each[0], "%.4f", header=f"run{place}", comments="")
    run = analyze(tmp_path, "--series", "--sample-rate", RATE_HZ)
    assert "run0: Wear is severe" in run.stdout and "Give --interval" in run.stdout


def test_wrong_calls_say_why(folder):
    with pytest.raises(UserError, match="interval must be above 0"):
        api.analyze_series(snapshots(), RATE_HZ, interval=float("nan"))
    with pytest.raises(UserError, match="give sample_rate"):
        api.analyze_series(snapshots()[:2])
    with pytest.raises(UserError, match="no snapshots"):
        api.analyze_series([], RATE_HZ)
    with pytest.raises(UserError, match="--series"):
        analyze(folder, "--interval", 10)


def masked_snapshots():
    values = snapshots()[:8]
    return np.ma.masked_array(values, np.random.default_rng(1).random(values.shape) < 0.98)


@pytest.mark.parametrize("given", [lambda each: each, lambda each: [list(rows) for rows in each]])
def test_masked_samples_are_not_judged(given):
    results = api.analyze_series(given(masked_snapshots()), RATE_HZ, rpm=1500)
    assert {(each.condition, *each.signal_problems) for each in results} == {("not_assessed", "nan")}


def test_masked_samples_are_not_learned(tmp_path):
    with pytest.raises(UserError):
        api.learn_baseline(masked_snapshots(), RATE_HZ, output=tmp_path / "baseline.json")
    assert not (tmp_path / "baseline.json").exists()


def test_a_row_that_is_named_as_a_current_is_no_bearing():
    results = api.analyze_series(snapshots()[:2], RATE_HZ, names=["de", "current_a"], rpm=1500)
    assert [each.channel for each in results] == ["de", "de"]


@pytest.mark.parametrize(
    "snapshot",
    [snapshots()[0] > 0, masked_snapshots()[0] > 0, snapshots()[0] * 1j, snapshots()[:1], np.ones(1)],
    ids=["booleans", "masked booleans", "complex", "three dimensions", "one sample"],
)
def test_a_snapshot_is_a_vector_or_a_matrix_of_real_numbers(snapshot):
    with pytest.raises(UserError, match=r"array\[0\]: a snapshot must be"):
        api.analyze_series([snapshot], RATE_HZ)


def test_a_baseline_is_learned_from_snapshots_of_a_tenth_of_a_second(tmp_path):
    api.learn_baseline(snapshots()[:8], RATE_HZ, output=tmp_path / "baseline.json")
    states = [
        api.analyze(snapshots()[n], RATE_HZ, baseline=tmp_path / "baseline.json")[0].baseline.state
        for n in (9, 20)
    ]
    assert states == ["matches", "changed"]


def test_danger_comes_by_record_900_of_the_ims_run(data):
    with (data / "ims/index.csv").open() as index:
        records = [int(row["record"]) for row in csv.DictReader(index)]
    results = api.analyze_series(data / "ims/set2", 20_480, rpm=2000, channel=1)
    assert 600 < next(n for n, each in zip(records, results, strict=True) if each.severity == "danger") <= 900


def test_knocks_do_not_stop_a_femto_run_and_its_breakup_does(data):
    run = np.load(data / "femto/1_2.npz")["g_times_500"][::5] / 500
    dangers = [each.severity == "danger" for each in api.analyze_series(run, 25_600, interval=50, units="g")]
    assert 0.9 < dangers.index(True) / len(dangers) < 0.99
