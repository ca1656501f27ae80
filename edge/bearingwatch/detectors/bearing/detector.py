"""The bearing detector: finds impacts in a channel, and names the part that makes them."""

from collections.abc import Sequence

import numpy as np

from bearingwatch.core.findings import BEARING_ALARM, Assessment, Finding, PartFinding
from bearingwatch.core.machine import MachineSettings
from bearingwatch.core.stream import StreamInfo
from bearingwatch.detectors.bearing.decision import SHIPPED, Calibration
from bearingwatch.detectors.bearing.demodulation import NO_SPEED, band_bank, demodulate, usable_hz
from bearingwatch.detectors.bearing.diagnosis import not_assessed
from bearingwatch.detectors.bearing.envelope import EnvelopeDetector
from bearingwatch.detectors.bearing.lines import overlaps
from bearingwatch.detectors.bearing.neighbours import mark_sources
from bearingwatch.detectors.bearing.spectra import ChannelSetup
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.detectors.levels.reference import Reference

LEAST_BANDWIDTH_HZ = 500.0  # impacts ring above this
LIKENESS = 0.7  # of a band to the one that is asked for, as a share of the best band's


class BearingDetector(Detector):
    """Finds damage with or without a speed and a geometry. With `band_hz`, only bands like it are judged."""

    stage = "envelope"

    def __init__(
        self,
        watched: WatchedChannel,
        machine: MachineSettings,
        band_hz: tuple[float, float] | None = None,
        calibration: Calibration = SHIPPED,
    ) -> None:
        super().__init__(watched)
        channel, bank = watched.channel, band_bank(watched.info)
        top_hz, bands_hz = usable_hz(watched.info, channel), np.array(bank.bands_hz, float)
        self._too_slow = top_hz < LEAST_BANDWIDTH_HZ
        beats_hz = bank.beats_hz * (bands_hz[:, 0] + bank.beats_hz < top_hz)
        if band_hz:
            likeness = overlaps(bands_hz, np.array([band_hz]))[:, 0]
            beats_hz *= likeness >= LIKENESS * likeness.max()
        self._envelope = EnvelopeDetector(
            ChannelSetup(channel.bearings, channel.speed_ratio, machine, bank.bands_hz, beats_hz, calibration)
        )

    def examine(self, features: ChannelFeatures) -> Assessment:
        reference, rpm = features.reference, features.common.shaft.rpm
        if self._too_slow:
            diagnosis = not_assessed("The sample rate or the sensor's range is too low to show impacts.")
        elif features.common.shaft.state == "unknown" and self.watched.info.speed_sensor != "none":
            # The shaft is starting or coming to rest, which is a burst in itself.
            self._envelope.forget()
            diagnosis = not_assessed(NO_SPEED["unknown"])
        else:
            healthy = reference.lines if isinstance(reference, Reference) else None
            diagnosis = self._envelope.update(features.group.shared(demodulate)[features.row], healthy)
        envelope = diagnosis.envelope
        findings: tuple[Finding | PartFinding, ...] = (diagnosis.impacts,) if diagnosis.impacts else ()
        return Assessment(
            (PartFinding(diagnosis.faults, envelope.reason),) if diagnosis.faults else findings,
            cleared={BEARING_ALARM: envelope.reason} if envelope.condition == "no_fault_found" else {},
            unjudged=envelope.reason if envelope.condition == "not_assessed" else "",
            published={"envelope": envelope, "rpm": rpm and round(rpm * diagnosis.speed_ratio, 2)},
            measurements=(diagnosis,),
        )

    def skip(self, features: ChannelFeatures) -> Assessment:
        self._envelope.forget()
        return Assessment()

    @staticmethod
    def compare_channels(assessments: Sequence[Assessment], info: StreamInfo) -> Sequence[Assessment]:
        return mark_sources(assessments, [channel.name for channel in info.channels])
