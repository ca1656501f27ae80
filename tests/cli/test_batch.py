import json
import os
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from bearingwatch import api
from bearingwatch.cli.main import app
from bearingwatch.core.errors import UserError
from bearingwatch.tables.results import FILE_RESULTS
from bearingwatch.wiring.analyst import Analyst
from bearingwatch.wiring.batch import Batch
from bearingwatch.wiring.checkpoint import Checkpoint
from bearingwatch.wiring.jobs import BatchFile
from bearingwatch.wiring.options import RecordingOptions
from bearingwatch_simulator.testing.cluster import LoopbackCluster
from tests.reports.test_motor_test import headline
from tests.support.jobs import Brittle
from tests.support.recordings import RATE, RPM, outer_race

BEARING = ["--rpm", RPM, "--bearing", "6205"]


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def table(path):
    return list(api.read_table(path))


def record(count):
    for n in range(count):
        soundfile.write(f"run{n}.wav", outer_race(seed=n, fault_g=n % 2), RATE, "FLOAT")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def analysed(monkeypatch):
    """The files that were really analysed. One that is called `stop` is like Ctrl-C, the first time."""
    names, real, stopped = [], Analyst.__call__, []

    def call(self, file, progress):
        if file.path.stem == "stop" and not stopped:
            stopped.append(file)
            raise KeyboardInterrupt
        names.append(file.name)
        return real(self, file, progress)

    monkeypatch.setattr(Analyst, "__call__", call)
    return names


def test_the_table_has_the_json_and_python_gives_the_same_rows():
    soundfile.write("two.wav", np.c_[outer_race(3.0, fault_g=0), outer_race(3.0)], RATE, "FLOAT")
    lines = analyze("two.wav", *BEARING, "--json", "-o", "out.xlsx").stdout.splitlines()
    analyze("two.wav", *BEARING, "--each-second", "-o", "seconds.parquet")
    rows, seconds = table("out.xlsx"), table("seconds.parquet")
    for row, line in zip(rows, map(json.loads, lines), strict=True):
        assert all(row[name] == line[name] for name in ("file", "channel", "condition", "reason"))
        assert row["rms_g"] == pytest.approx(line["levels"]["rms_g"], rel=1e-8)
    assert [(each["elapsed_s"], each["channel"]) for each in seconds] == [
        (second, channel) for second in (1, 2, 3) for channel in ("ch1", "ch2")
    ]
    assert [each["condition"] for each in seconds[-2:]] == ["no_fault_found", "outer_race"]
    assert all(each.pop("fingerprint") for each in rows + seconds)
    results = api.analyze_file("two.wav", rpm=RPM, bearing="6205")
    assert (results.rows(), results.rows(each_second=True)) == (rows, seconds)
    results.save_table("python.csv")
    assert table("python.csv") == rows


def test_a_manifest_describes_each_file_and_a_bad_row_stops_no_other():
    record(4)
    Path("list.csv").write_text(
        "file,rpm,bearing,unit\nrun1.wav,1800,6205,007\nrun3.wav,,,=1+1\nrun0.wav,1800,nothing,c\ngone.wav,,,d\n"
    )
    run = analyze("--manifest", "list.csv", "--rpm", 900, "--orders", "7.17,9,8", "-o", "out.csv")
    assert (
        run.exit_code == 2 and "run0.wav: in the manifest" in run.stderr and "gone.wav: No such" in run.stderr
    )
    assert [(each["motor_id"], each["condition"], round(each["rpm"], -2)) for each in table("out.csv")] == [
        ("007", "outer_race", 1800),
        ("=1+1", "outer_race", 900),
    ]
    analyze(".", "--manifest", "list.csv", "-o", "out.csv")
    assert [each["motor_id"] for each in table("out.csv")] == ["007", None, "=1+1"]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_run_carries_on_from_an_interruption_and_from_its_table(analysed, output):
    record(3)
    Path("run2.wav").rename("stop.wav")
    assert "carries on from there" in analyze(".", *BEARING, "-o", output).stderr
    assert not Path(output).exists()
    assert "Resuming: 2 of 3" in analyze(".", *BEARING, "-o", output).stderr
    assert analysed == ["run0.wav", "run1.wav", "stop.wav"] and not list(Path().glob("*.partial*"))
    first = table(output)
    assert [each["file"] for each in first] == analysed

    analysed.clear()
    soundfile.write("run1.wav", outer_race(1.5, fault_g=0), RATE, "FLOAT")
    assert "3 rows (3 ok)" in analyze(".", *BEARING, "-o", output, "--resume").stderr
    assert analysed == ["run1.wav"] and table(output)[::2] == first[::2]
    analyze(".", *BEARING, "--units", "g", "-o", output, "--resume")
    assert len(analysed) == 4


def test_judge_writes_its_records_and_keeps_its_exit_status_when_it_resumes():
    for name, fault_g in {"good": 0, "bad": 1}.items():
        soundfile.write(f"{name}.wav", outer_race(6.0, fault_g=fault_g), RATE, "FLOAT")
    Path("list.csv").write_text("file,rpm,bearing,serial\ngood.wav,1800,6205,007\nbad.wav,1800,6205,008\n")
    judge = ["judge", "--manifest", "list.csv", "--units", "g", "-o"]
    assert CliRunner().invoke(app, [*judge, "tests.xlsx"]).exit_code == 3
    again = CliRunner().invoke(app, [*judge, "tests.xlsx", "--resume"])
    assert again.exit_code == 3 and "Resuming: 2 of 2" in again.stderr
    verdicts = [("007", "pass"), ("008", "fail")]
    assert [(each["motor_id"], each["verdict"]) for each in table("tests.xlsx")] == verdicts
    CliRunner().invoke(app, [*judge, "tracks.parquet", "--tracks"])
    assert [
        (row["motor_id"], row["verdict"]) for row in table("tracks.parquet") if row["order"] == 24
    ] == verdicts


@pytest.mark.parametrize(("command", "status"), [("judge", 3), ("analyze", 0)])
def test_the_report_of_a_resumed_run_says_what_it_leaves_out(command, status):
    def run(*arguments):
        options = [*map(str, BEARING), "--units", "g", "-o", "t.csv", "--resume"]
        return CliRunner().invoke(app, [command, *arguments, *options], catch_exceptions=False)

    for name, fault_g in {"bad": 1, "good": 0}.items():
        soundfile.write(f"{name}.wav", outer_race(6.0, fault_g=fault_g), RATE, "FLOAT")
    run("bad.wav")
    resumed = run("bad.wav", "good.wav", "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert resumed.exit_code == status and headline(page)[0] != "ok"
    assert "1 file of an earlier run is not in this report. See the table" in page
    if command == "judge":
        assert "1 pass, 0 fail, 0 invalid, besides the 1 of an earlier run" in resumed.stderr
    assert "r.html was not written" in run("bad.wav", "good.wav", "--report", "r.html").stderr


def test_a_table_overwrites_nothing_of_worth():
    record(1)
    np.savetxt("signal.csv", outer_race()[:100])
    analyze("run0.wav", "-o", "out.csv")
    before = table("out.csv")
    assert analyze("gone.wav", "-o", "out.csv").exit_code == 2
    for arguments, why in {
        ("-o", "signal.csv"): "looks like a recording",
        ("-o", "out.csv", "--resume", "--each-second"): "other columns",
        ("--resume",): "name it with -o",
    }.items():
        with pytest.raises(UserError, match=why):
            analyze("run0.wav", *arguments)
    with closing(Checkpoint(Path("out.csv"), FILE_RESULTS)), pytest.raises(UserError, match="another run"):
        analyze("run0.wav", "-o", "out.csv")
    assert table("out.csv") == before


def test_a_file_that_kills_its_worker_or_breaks_the_job_costs_only_itself():
    names = ["a", "b", "dies", "c", "raises", *"defghijklm"]
    batch = Batch(Brittle, RecordingOptions(), jobs=2)
    outcomes = list(batch.run([BatchFile.at(Path(each)) for each in names], lambda *_: None))
    assert [each.value for each in outcomes] == [each if len(each) == 1 else None for each in names]
    assert "died" in outcomes[2].problem and "ZeroDivisionError" in outcomes[4].problem


def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_local_run(tmp_path):
    pytest.importorskip("distributed")
    record(24)
    Path("run5.wav").write_text("not sound")
    Path("bench.toml").write_text("[machine]\npole_pairs = 4\n")
    arguments = [".", *map(str, BEARING), "--config", "bench.toml", "--json"]
    assert analyze(*arguments, "-o", "local.csv").exit_code == 2
    with LoopbackCluster(tmp_path / ".cluster") as cluster:
        doomed, _ = cluster.add_worker(), cluster.add_worker()
        command = [sys.executable, "-m", "bearingwatch", "analyze", "--scheduler", cluster.address]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, "*.wav", *arguments[1:], "-o", "cluster.csv"], **pipes) as run:
            run.stdout.readline()
            doomed.kill()
            errors = run.communicate(timeout=300)[1]
        assert run.returncode == 2 and "run5.wav: not a WAV file" in errors and "1 of 24" in errors
        assert table("cluster.csv") == table("local.csv")

        if Path("/proc/self/cwd").exists():  # another folder for each process
            unseen = subprocess.run([*command, "/proc/self/cwd/run0.wav"], timeout=300, **pipes)
            assert unseen.returncode == 2 and "cannot see /proc/self/cwd/run0.wav" in unseen.stderr

        other = tmp_path / ".other" / "bearingwatch-0.0.1.dist-info"
        other.mkdir(parents=True)
        (other / "METADATA").write_text("Name: bearingwatch\nVersion: 0.0.1\n")
        cluster.add_worker({"PYTHONPATH": os.pathsep.join([str(other.parent), *sys.path])})
        refused = subprocess.run([*command, "run0.wav"], timeout=300, **pipes)
        assert "bearingwatch is 0.0.1 on worker" in refused.stderr
        assert refused.returncode == 2 and f"{version('bearingwatch')} here" in refused.stderr
