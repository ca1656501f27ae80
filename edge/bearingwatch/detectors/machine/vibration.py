"""Follows one channel's order tracks from window to window, and names what has risen."""

from dataclasses import dataclass, replace

import numpy as np

from bearingwatch.core.findings import Assessment, Finding
from bearingwatch.core.stream import Channel, Signal
from bearingwatch.detectors.bearing.diagnosis import BearingDiagnosis
from bearingwatch.detectors.features import ChannelFeatures, WindowFeatures
from bearingwatch.detectors.machine.naming import name_rises
from bearingwatch.detectors.order_tracker import OrderTracks
from bearingwatch.detectors.tracks.cells import cell_of
from bearingwatch.detectors.tracks.reference import TrackReference
from bearingwatch.detectors.tracks.slack import excess_db
from bearingwatch.detectors.tracks.track import TrackPoint

LARGEST_SLIP = 0.05  # of an induction motor; it covers a nominal speed's error too
AVERAGED_WINDOWS = 4  # so that the weaker lines of a pattern, and with them its name, do not flicker


@dataclass(frozen=True)
class _Rise:
    """The mean of the latest windows that were over a limit, in one cell of speed."""

    cell: int
    powers: Signal
    windows: int = 1


class VibrationFindings:
    """A healthy window costs one comparison of arrays for each of its points."""

    def __init__(self, channel: Channel, pole_pairs: int | None) -> None:
        self._channel, self._pole_pairs = channel, pole_pairs
        self._rise: _Rise | None = None
        self._named: set[str] = set()  # the kinds of the last window

    def examine(self, features: ChannelFeatures) -> Assessment | None:
        """None at a speed that has no reference yet."""
        tracks = features.measured(OrderTracks) or OrderTracks((), (), ())
        # With a nominal speed, the history may be of a stop or another speed, which would look like a fault.
        trusts_history = features.common.window.info.speed_sensor != "nominal"
        judged = [
            (point, reference, is_over)
            for point, reference, is_over in zip(
                tracks.points, tracks.references, tracks.stand_out, strict=True
            )
            if reference and (trusts_history or reference.is_baseline)
        ]
        if not judged:
            return None
        findings: list[Finding] = []
        last_named, self._named = self._named, set()
        if over := [(point, reference) for point, reference, is_over in judged if is_over]:
            point, reference = max(over, key=lambda pair: np.nansum(excess_db(*pair).clip(0)))
            findings = self._name(features, point, reference)
            self._named = {each.kind for each in findings}
            if len(tracks.points) > 1 or not reference.is_baseline:
                # A ramp leaves little signal in each cell, and so may a history: wait for a second window.
                findings = [each for each in findings if each.kind in last_named]
        else:
            self._rise = None
        return Assessment(tuple(findings))

    def _name(self, features: ChannelFeatures, point: TrackPoint, reference: TrackReference) -> list[Finding]:
        cell, last = cell_of(point.rpm), self._rise
        self._rise = _Rise(cell, point.powers)
        if last and last.cell == cell:
            windows = min(last.windows + 1, AVERAGED_WINDOWS)
            self._rise = _Rise(cell, last.powers + (point.powers - last.powers) / windows, windows)
        bearing = features.measured(BearingDiagnosis)
        faults, impacts = (bearing.faults, bearing.impacts) if bearing else ((), None)
        knocks = bool(impacts and impacts.order == 1)
        pole_pairs = self._pole_pairs or _pole_pairs_by_current(features.common)
        mean = replace(point, powers=self._rise.powers)
        return name_rises(
            mean, self._rise.windows, reference, self._channel, pole_pairs, faults, bool(impacts), knocks
        )


def _pole_pairs_by_current(common: WindowFeatures) -> int | None:
    """The electrical frequency over the shaft's, if that is a whole number."""
    if not (common.currents and common.currents.frequency_hz and common.shaft.rpm):
        return None
    ratio = 60 * common.currents.frequency_hz / common.shaft.rpm
    return round(ratio) if abs(ratio - round(ratio)) < LARGEST_SLIP * ratio else None
