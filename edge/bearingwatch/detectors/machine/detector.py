"""The machine detector: everything that raises the `machine` alarm."""

from collections.abc import Mapping

from pydantic import JsonValue

from bearingwatch.core.findings import BEARING_ALARM, MACHINE_ALARM, Assessment
from bearingwatch.core.machine import DiagnosisSettings, MachineSettings
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.detectors.machine.attribution import baseline_state, with_moved_findings
from bearingwatch.detectors.machine.auxiliaries import judge_auxiliaries, judge_currents
from bearingwatch.detectors.machine.vibration import VibrationFindings
from bearingwatch.detectors.order_tracker import OrderTracks

UNJUDGED_CURRENTS = "Their balance takes two phases that turn steadily for a few cycles, well over the noise."
HISTORY_NAME = "machine causes"
CURRENTS, BASELINE, HISTORY = "currents", "baseline", "history"  # evidence that not every window can judge


class MachineDetector(Detector):
    """It runs after the order tracker. The first channel carries what the auxiliaries say of the motor."""

    stage = "orders"

    def __init__(
        self, watched: WatchedChannel, machine: MachineSettings, settings: DiagnosisSettings
    ) -> None:
        super().__init__(watched)
        self._vibration = VibrationFindings(watched.channel, watched.machine(machine).pole_pairs)
        self._limit_percent = settings.current_unbalance_percent
        stored = watched.history.get(HISTORY_NAME)
        # The evidence that showed a cause when it was last judged.
        self._standing = set(map(str, stored)) if isinstance(stored, list) else set[str]()
        if not any(each.phase for each in watched.info.auxiliaries):
            self._standing.discard(CURRENTS)

    def history(self) -> Mapping[str, JsonValue]:
        return {HISTORY_NAME: [*sorted(self._standing)]} if self._standing else {}

    def examine(self, features: ChannelFeatures) -> Assessment:
        return self._combine(features, with_moved_findings(features, self._vibration.examine(features)))

    def skip(self, features: ChannelFeatures) -> Assessment:
        """A dead accelerometer or a stopped shaft hides nothing of the auxiliaries."""
        return Assessment() if features.common.spans_units else self._combine(features, None)

    def _combine(self, features: ChannelFeatures, vibration: Assessment | None) -> Assessment:
        common, currents, auxiliaries = features.common, None, []
        if features.index == 0:
            currents = judge_currents(common.currents, self._limit_percent)
            auxiliaries = judge_auxiliaries(self.watched.info.auxiliaries, common.auxiliaries_rms)
        # Vibration comes last, since a winding fault explains a risen order.
        judged = [each for each in (currents, *auxiliaries, vibration) if each]
        self._remember(features, currents, vibration)
        # Balanced currents do not clear an unbalance that cannot be judged at this speed, nor the reverse.
        is_clear = judged and not self._standing and not any(map(_has_cause, judged))
        cleared = {MACHINE_ALARM: ""} if is_clear else {}
        unjudged = ""
        if not self.watched.channel.has_sensor:
            # It has no bearing, so the currents are all that its verdict is about.
            problem = common.currents and common.currents.problem
            if currents and currents.cleared and features.unusable and not problem:
                cleared[BEARING_ALARM] = f"{currents.cleared[MACHINE_ALARM]} {features.unusable.reason}"
            unjudged = "" if currents and not problem else problem or UNJUDGED_CURRENTS
        findings = tuple(finding for each in judged for finding in each.findings)
        unchecked = " ".join(why for each in judged for why in each.unchecked.values())
        return Assessment(
            findings,
            cleared,
            unjudged,
            {MACHINE_ALARM: unchecked} if unchecked else {},
            replaces=vibration.replaces if vibration else (),
        )

    def _remember(
        self, features: ChannelFeatures, currents: Assessment | None, vibration: Assessment | None
    ) -> None:
        """The history of a new speed is learned with the fault in it, so it cannot overrule a baseline."""
        tracks = features.measured(OrderTracks)
        by_baseline = baseline_state(features) in ("matches", "changed") or any(
            each and each.is_baseline for each in (tracks.references if tracks else ())
        )
        if features.reference is None:
            self._standing.discard(BASELINE)
        if vibration and by_baseline:
            self._standing.discard(HISTORY)
        for evidence, assessment in (CURRENTS, currents), (BASELINE if by_baseline else HISTORY, vibration):
            if assessment:
                self._standing.discard(evidence)
                if _has_cause(assessment):
                    self._standing.add(evidence)


def _has_cause(assessment: Assessment) -> bool:
    return any(finding.alarm == MACHINE_ALARM for finding in assessment.findings)
