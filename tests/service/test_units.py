"""Each unit keeps its own history, evidence and baseline."""

from datetime import timedelta

import pytest

from bearingwatch.core.findings import Assessment
from bearingwatch.core.messages import now
from bearingwatch.core.wear import Wear
from bearingwatch.detectors.levels.baseline import Baseline
from bearingwatch_simulator.testing import wait_for
from tests.support.services import STRONG_FAULT, bench, run_to_end
from tests.support.signals import ToyDetector
from tests.support.stepped import SteppedBench


@pytest.fixture
def rig(tmp_path, mosquitto):
    with SteppedBench(tmp_path, mosquitto) as rig:
        yield rig


def verdicts(view):
    return [(run.motor_id, run.condition) for run in view.units()]


@pytest.mark.parametrize("failed", ["A", None])
def test_a_failed_unit_keeps_its_verdict_trend_events_and_evidence_and_the_next_gets_none(rig, failed):
    rig.do("name_unit", motor_id=failed)
    rig.play(5)
    rig.damage(0, 10)
    rig.repair(1)
    rig.do("name_unit", motor_id="B")
    assert [(each.motor_id, each.condition) for each in rig.view.latest().results] == [("B", "not_assessed")]
    rig.play(30)
    rig.restart()
    view, since = rig.view, now() - timedelta(days=60)
    assert verdicts(view)[:2] == [("B", "no_fault_found"), (failed, "outer_race")]
    record = view.unit_record(failed)
    (channel,) = record.channels
    assert (channel.evidence.result.motor_id, channel.evidence.result.condition) == (failed, "outer_race")
    assert channel.evidence.plots.envelope
    assert "bearing" in {each.alarm for each in record.worst_events}
    assert "outer_race" in {each.condition for each in view.trend("de", since, failed)}
    assert {each.motor_id for each in view.events(unit=failed)} == {failed}
    assert {each.motor_id for each in view.captures(failed)} == {failed}
    assert {each.condition for each in view.trend("de", since, "B")} <= {"no_fault_found", "not_assessed"}
    assert (view.events(unit="B"), view.captures("B"), view.unit_record("never seen")) == ([], [], None)

    rig.restart((rig.state / "units.sqlite").unlink)
    assert (failed, "outer_race") in verdicts(rig.view)
    rig.do("name_unit", motor_id=failed)
    rig.play(40)
    assert verdicts(rig.view)[0] == (failed, "outer_race")


def test_a_unit_that_was_mostly_unwatched_is_not_called_healthy(rig):
    rig.play(4)
    rig.dead = [0]
    rig.play(36)
    (run,) = rig.view.units()
    assert (run.condition, run.severity, run.assessed_share <= 0.1) == ("not_assessed", "warning", True)
    assert {"sensor", "unwatched"} <= rig.active()


def test_lost_samples_count_against_how_much_of_a_unit_was_judged(rig):
    rig.play(5)
    rig.lose(40)
    rig.play(5)
    (run,) = rig.view.units()
    assert (run.condition, run.severity, run.assessed_share) == ("not_assessed", "unknown", 0.2)


def test_a_units_last_test_comes_back_with_its_record(rig):
    rig.do("begin_test", motor_id="A")
    rig.play(5)
    rig.lose(0.1)
    rig.play(5)
    rig.do("end_test")
    rig.restart((rig.state / "units.sqlite").unlink)
    run = rig.view.unit_record("A").run
    assert (run.last_test.verdict, run.severity) == ("invalid", "unknown")


def test_what_a_unit_has_shown_so_far_survives_a_swap_and_a_restart(rig):
    rig.play(15)
    rig.do("name_unit", motor_id="B")
    rig.play(3)
    rig.restart()
    rig.do("name_unit", motor_id=None)
    rig.gain = 30
    rig.play(5)
    assert "level" in rig.active()


def test_a_command_for_a_unit_that_has_left_is_refused(rig):
    rig.do("name_unit", motor_id="B")
    assert "meant for A" in rig.ask("shelve", channel="de", alarm="bearing", motor_id="A").message
    assert not rig.ask("acknowledge", motor_id=None).ok
    rig.do("shelve", channel="de", alarm="bearing", motor_id="B")


def test_manual_captures_never_evict_that_of_a_standing_alarm(rig):
    rig.restart(storage={"max_captures_mb": 0.8, "capture_before_s": 1, "capture_after_s": 1})
    rig.damage(0, 10)
    (kept,) = {each.capture for each in rig.view.alarms() if each.active}
    rig.do("name_unit", motor_id="B")
    rig.repair(1)
    rig.restart()
    names = []
    for _ in range(5):
        rig.play(1)
        names.append(rig.do("capture").capture)
        rig.play(1)
        wait_for(lambda: rig.view.capture_path(names[-1]))
    assert rig.view.capture_path(kept)
    assert not rig.view.capture_path(names[0])


def test_signal_is_captured_on_a_schedule_and_as_wear_grows_and_a_restart_repeats_none(rig):
    life = iter([(0.1, 0), (0.3, 0), (5, 2), (6.4, 2), (7, 4), (8, 6), (9, 7.5), (9, 7.5)])

    class Ageing(ToyDetector):
        def examine(self, features):
            hours, growth_db = next(life)
            stage = "growing" if growth_db else "steady"
            return Assessment(
                published={"wear": Wear(stage=stage, growth_db=growth_db, limit_db=20, running_hours=hours)}
            )

    for seconds in (7, 1):
        rig.restart(extra_detectors=[Ageing])
        rig.play(seconds)
    rig.restart()
    reasons = [each.name.split("-")[-1] for each in reversed(rig.view.captures())]
    assert reasons == ["schedule.tdms", "schedule.tdms", "wear.tdms", "wear.tdms"]


def test_a_bearing_in_alarm_is_not_learned_and_the_good_baseline_stays(rig):
    rig.learn()
    good = (rig.state / "baselines" / "unnamed.json").read_text()
    rig.do("learn_baseline", duration_s=10)
    rig.damage(0, 12)
    outcome = rig.view.status().last_learning
    assert (outcome.ok, "alarm" in outcome.message) == (False, True)
    assert "bearing alarm" in rig.ask("learn_baseline").message
    assert (rig.state / "baselines" / "unnamed.json").read_text() == good


def test_the_operator_can_go_back_to_the_previous_baseline_and_forward_again(rig):
    def change_db():
        rig.play(2)
        return round(rig.view.latest().results[0].baseline.rms_change_db)

    rig.learn()
    assert not rig.ask("restore_baseline").ok
    rig.gain = 1.26
    rig.learn()
    assert (change_db(), rig.view.status().has_previous_baseline) == (0, True)
    rig.do("restore_baseline")
    rig.restart()
    assert change_db() == 2
    rig.do("restore_baseline")
    assert change_db() == 0


def test_learning_that_is_cut_off_says_so(rig):
    for cut_off in (lambda: rig.do("name_unit", motor_id="B"), rig.restart):
        rig.do("learn_baseline")
        cut_off()
        assert "cut off" in rig.view.status().last_learning.message
    assert sum("No baseline was learned" in each.message for each in rig.view.notices()) == 2


def test_a_configured_baseline_serves_any_unit_and_one_that_is_empty_or_does_not_fit_is_a_problem(rig):
    rig.do("name_unit", motor_id="A")
    rig.learn()
    own, configured = next((rig.state / "baselines").glob("*.json")), rig.folder / "type.json"
    learned = Baseline.load(own)
    rig.restart(lambda: own.write_text(""))
    assert "cannot be used" in rig.view.status().problems["baseline"]

    learned.save(configured)
    rig.do("name_unit", motor_id="B")
    rig.restart(diagnosis={"baseline": configured})
    status = rig.view.status()
    assert (status.motor_id, status.has_baseline, "baseline" in status.problems) == ("B", True, False)
    assert "configured" in status.reference

    channels = dict.fromkeys(("left", "right"), learned.channels["de"])
    rig.restart(lambda: learned.model_copy(update={"channels": channels}).save(configured))
    assert "left" in rig.view.status().problems["baseline"]


def test_a_run_afresh_inherits_nothing_and_harms_no_kept_state(tmp_path, mosquitto):
    def run(faults, afresh):
        view = run_to_end(bench(0, duration_s=5, faults=faults), tmp_path, mosquitto, afresh=afresh)
        return any(each.active for each in view.alarms())

    runs = [([STRONG_FAULT], False), ([], True), ([STRONG_FAULT], True), ([], True), ([], False)]
    assert [run(*each) for each in runs] == [True, False, True, False, True]
