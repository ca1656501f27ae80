"""What a learner counts as signal, and when it warns that there was too little."""

from dataclasses import replace

import numpy as np
import pytest

from bearingwatch.pipeline.learning import BaselineLearner
from bearingwatch.pipeline.type_learning import learn_from_recordings
from tests.support.signals import Rig, pipeline


def learner_of(block):
    learner = BaselineLearner()
    for analysis in pipeline().run([block]):
        learner.add(analysis)
    return learner


def dying(alive_s, seconds=6, seed=0):
    rig = Rig(seconds=seconds, rate_hz=12_000, seed=seed)
    return rig.block(rig.noise(0.1) * (rig.time_s < alive_s))


def driven(times_s, speeds_rpm, dead_s=(0, 0)):
    rig = Rig(seconds=times_s[-1], rate_hz=12_000)
    rpm = np.interp(rig.time_s, times_s, speeds_rpm)
    rig.turns = np.cumsum(rpm) / 60 / rig.rate_hz
    is_dead = (rig.time_s >= dead_s[0]) & (rig.time_s < dead_s[1])
    return rig.block((rig.noise(0.1) + 0.1 * rig.tone(order=1)) * (rpm > 0) * ~is_dead, tach=True)


def test_a_channel_that_was_dead_for_most_of_the_time_is_learned_with_a_warning():
    learner = learner_of(dying(1))
    *_, last = pipeline().run([dying(1)])
    (warning,) = learner.warnings
    assert "only 17% of its running time" in warning and last.results[0].reason in warning
    assert learner.finish().channels and not learner_of(dying(3)).warnings


def test_a_channel_that_was_dead_throughout_is_warned_of_once():
    (warning,) = learner_of(dying(0)).warnings
    assert "was not learned" in warning


def test_the_warning_gives_the_main_reason_and_not_the_last():
    block = driven([0, 8, 10, 10.1, 14], [1800, 1800, 900, 0, 0], dead_s=(1, 8))
    (warning,) = learner_of(block).warnings
    assert list(pipeline().run([block]))[4].results[0].reason in warning


@pytest.mark.parametrize(("alive_s", "shares"), [(1, ["17%"]), (6, [])])
def test_the_usable_time_of_several_recordings_is_summed(alive_s, shares):
    learners = {"a": learner_of(dying(alive_s)), "b": learner_of(dying(1, seed=1))}
    warnings = learn_from_recordings(learners, None, False).warnings
    assert len(warnings) == len(shares) and all(a in b for a, b in zip(shares, warnings, strict=True))


@pytest.mark.parametrize(
    "profile",
    [
        ([0, 8], [600, 4000]),
        ([0, 8, 11, 12], [0, 0, 3000, 3000]),
        ([0, 1, 3, 4, 6, 14], [0, 0, 3000, 3000, 0, 0]),
    ],
)
def test_ramps_and_rests_are_no_reason_to_warn(profile):
    assert learner_of(driven(*profile)).warnings == []


def test_the_repeat_of_the_last_window_is_no_new_signal():
    learner = BaselineLearner()
    for analysis in pipeline().run([dying(3, seconds=3)]):
        learner.add(analysis)
    before = learner.finish().to_text()
    results = [each.model_copy(update={"duration_s": 0.0}) for each in analysis.results]
    learner.add(replace(analysis, results=results))
    assert learner.finish().to_text() == before
    assert [each.windows for classes in learner.finish().channels.values() for each in classes] == [3]
