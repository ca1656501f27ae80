"""Who has a say in the verdict, and which verdict a whole recording gets."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from bearingwatch.core.findings import Assessment, Finding, PartFinding
from bearingwatch.core.results import Fault, ModelOutput
from bearingwatch.detectors.networks.detector import OwnModelDetector
from bearingwatch.pipeline.verdict import decide, disagreement
from tests.support.signals import Rig, verdict

HEALTHY = Assessment.clear("bearing", "Nothing.")
BLIND = Assessment(unjudged="No speed.")
OUTER = Assessment.found(PartFinding((Fault(condition="outer_race", score=3),), "Impacts."))


def says(condition, probability=0.99, applicable=True):
    probabilities = {condition: probability, "other": 1 - probability}
    return {
        "mine": ModelOutput(
            label=condition, probabilities=probabilities, applicable=applicable, condition=condition
        )
    }


@pytest.mark.parametrize(
    ("finding", "own", "condition"),
    [
        (HEALTHY, says("cage"), "cage"),
        (BLIND, says("abnormal"), "abnormal"),
        (BLIND, says("no_fault_found"), "no_fault_found"),
        (HEALTHY, says("cage", 0.7), "no_fault_found"),
        (BLIND, says("cage", applicable=False), "not_assessed"),
        (OUTER, says("cage"), "outer_race"),
    ],
)
def test_the_benchs_own_model_may_name_only_what_the_envelope_cannot(finding, own, condition):
    model = OwnModelDetector(None, ["mine"]).examine(SimpleNamespace(models=own))
    assert decide([finding, model]).condition == condition


def test_disagreement_is_shown_for_applicable_models_only():
    outer = decide([OUTER])
    assert disagreement(outer, says("inner_race")) == "mine says inner race"
    assert disagreement(outer, says("inner_race", applicable=False)) is None
    assert disagreement(outer, says("outer_race")) is None


def test_a_channel_that_only_hears_a_fault_says_whose_it_is():
    heard = Assessment.found(replace(OUTER.findings[0], heard_from="drive_end"))
    louder = Assessment.found(Finding(kind="level", alarm="level", reason="Louder."))
    found = decide([heard, louder])
    assert (found.heard_from, found.reason) == ("drive_end", "Hears drive_end: Impacts.")
    assert (found.causes["bearing"].heard_from, found.causes["bearing"].reason) == ("drive_end", found.reason)
    own = Assessment.found(Finding(kind="unbalance", alarm="machine", reason="Order 1."))
    assert decide([heard, own]).heard_from is None


def test_a_finding_of_the_machine_is_abnormal_and_leaves_the_bearing_alarm_clear():
    found = decide([HEALTHY, Assessment.found(Finding(kind="unbalance", alarm="machine", reason="Order 1."))])
    assert (found.condition, found.severity, found.findings[0].kind) == ("abnormal", "warning", "unbalance")
    assert (found.causes["bearing"], found.causes["machine"].names) == (None, ("unbalance",))


def test_a_recording_keeps_a_fault_that_lasted_and_then_went():
    rig = Rig(seconds=18, rate_hz=12_000)
    result = verdict(rig.block(rig.noise() + rig.fault("outer_race", 1) * (abs(rig.time_s - 4.5) < 1.5)))
    assert (result.condition, result.onset_s, result.duration_s) == ("outer_race", 3, 18)


def test_one_bad_second_does_not_decide_a_recording():
    rig = Rig(seconds=5)
    bump = 3 * rig.tone(50) * (abs(rig.time_s - 2.5) < 0.4)
    assert verdict(rig.block(rig.noise(0.01) + bump), machine={"machine_class": "I"}).severity == "ok"
