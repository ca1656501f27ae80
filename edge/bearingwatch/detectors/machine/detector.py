"""The machine detector: everything that raises the `machine` alarm."""

from bearingwatch.core.findings import BEARING_ALARM, MACHINE_ALARM, Assessment
from bearingwatch.core.machine import DiagnosisSettings, MachineSettings
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.detectors.machine.attribution import with_moved_findings
from bearingwatch.detectors.machine.auxiliaries import judge_auxiliaries, judge_currents
from bearingwatch.detectors.machine.vibration import VibrationFindings

UNJUDGED_CURRENTS = "Their balance takes two phases that turn steadily for a few cycles, well over the noise."


class MachineDetector(Detector):
    """It runs after the order tracker. The first channel carries what the auxiliaries say of the motor."""

    stage = "orders"

    def __init__(
        self, watched: WatchedChannel, machine: MachineSettings, settings: DiagnosisSettings
    ) -> None:
        super().__init__(watched)
        self._vibration = VibrationFindings(watched.channel, watched.machine(machine).pole_pairs)
        self._limit_percent = settings.current_unbalance_percent
        self._has_cause: dict[object, bool] = {}  # for each kind of evidence, when it was last judged

    def examine(self, features: ChannelFeatures) -> Assessment:
        return self._combine(features, with_moved_findings(features, self._vibration.examine(features)))

    def skip(self, features: ChannelFeatures) -> Assessment:
        """A dead accelerometer or a stopped shaft hides nothing of the auxiliaries."""
        return Assessment() if features.common.spans_units else self._combine(features, None)

    def _combine(self, features: ChannelFeatures, vibration: Assessment | None) -> Assessment:
        common, currents = features.common, None
        evidence: dict[object, Assessment | None] = {}
        if features.index == 0:
            evidence[judge_currents] = currents = judge_currents(common.currents, self._limit_percent)
            evidence |= enumerate(judge_auxiliaries(self.watched.info.auxiliaries, common.auxiliaries_rms))
        evidence[VibrationFindings] = vibration  # last, since a winding fault explains a risen order
        judged = {source: each for source, each in evidence.items() if each}
        for source, each in judged.items():
            self._has_cause[source] = any(finding.alarm == MACHINE_ALARM for finding in each.findings)
        # Balanced currents do not clear an unbalance that cannot be judged at this speed, nor the reverse.
        cleared = {MACHINE_ALARM: ""} if judged and not any(self._has_cause.values()) else {}
        unjudged = ""
        if not self.watched.channel.has_sensor:
            # It has no bearing, so the currents are all that its verdict is about.
            problem = common.currents and common.currents.problem
            if currents and currents.cleared and features.unusable and not problem:
                cleared[BEARING_ALARM] = f"{currents.cleared[MACHINE_ALARM]} {features.unusable.reason}"
            unjudged = "" if currents and not problem else problem or UNJUDGED_CURRENTS
        findings = tuple(finding for each in judged.values() for finding in each.findings)
        unchecked = " ".join(why for each in judged.values() for why in each.unchecked.values())
        return Assessment(
            findings,
            cleared,
            unjudged,
            {MACHINE_ALARM: unchecked} if unchecked else {},
            replaces=vibration.replaces if vibration else (),
        )
