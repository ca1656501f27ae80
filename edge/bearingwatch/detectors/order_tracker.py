"""Gives each channel's order tracks, with the best reference there is, to the detectors that follow."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from bearingwatch.core.findings import Assessment
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.detectors.history import TRACKS_SHOWN
from bearingwatch.detectors.levels.allowance import allowance_db
from bearingwatch.detectors.levels.history import FROZEN_S
from bearingwatch.detectors.track_measurement import measure_tracks
from bearingwatch.detectors.tracks.cells import cell_of
from bearingwatch.detectors.tracks.reference import Expected, TrackReference
from bearingwatch.detectors.tracks.slack import stands_out
from bearingwatch.detectors.tracks.track import Track, TrackAverager, TrackPoint

LEAST_AVERAGES = 3.0  # of a history; in a ramp's brief pass, an error of the angle can smear a line away
RELEARNED_GROWTH = 1.5  # the history's limits are worked out anew when it rests on this much more signal


@dataclass(frozen=True)
class OrderTracks:
    """One channel's window: one point at a steady speed, and several on a ramp."""

    points: tuple[TrackPoint, ...]
    references: tuple[TrackReference | None, ...]  # for each point; None at a speed that is new
    stand_out: tuple[bool, ...]  # whether each is over the lowest limit that any cause has


class OrderTracker(Detector):
    """It measures and finds nothing itself. Read its `OrderTracks` with `features.measured`."""

    stage = "orders"

    def __init__(self, watched: WatchedChannel) -> None:
        super().__init__(watched)
        self._stored = watched.history.get(TRACKS_SHOWN)
        self._shown = TrackAverager(Track.model_validate(self._stored) if self._stored else None)
        self._expected: dict[int, Expected] = {}

    def history(self) -> Mapping[str, JsonValue]:
        if self._stored is None and (track := self._shown.track()):
            self._stored = track.model_dump(mode="json", exclude={"phases"})
        return {TRACKS_SHOWN: self._stored} if self._stored else {}

    def examine(self, features: ChannelFeatures) -> Assessment:
        points = tuple(features.group.shared(measure_tracks)[features.row])
        if not points:
            return Assessment()
        references = tuple(self._reference(features, point) for point in points)
        over = tuple(
            bool(each and stands_out(point, each)) for point, each in zip(points, references, strict=True)
        )
        if not any(each.findings or each.rejects_signal for each in features.earlier):
            for point, reference, is_over in zip(points, references, over, strict=True):
                if not (is_over or (reference and reference.is_baseline)):
                    self._learn(point)
        return Assessment(measurements=(OrderTracks(points, references, over),))

    def _reference(self, features: ChannelFeatures, point: TrackPoint) -> TrackReference | None:
        if learned := features.common.context.track_reference(self.watched.info, features.index, point):
            return learned
        shown = self._shown.cells.get(cell := cell_of(point.rpm))
        if not shown or shown.averages < LEAST_AVERAGES:
            return None
        expected = self._expected.get(cell)
        if not expected or shown.averages > RELEARNED_GROWTH * expected.averages:
            expected = self._expected[cell] = Expected(shown.powers, shown.averages)
        allowance = allowance_db(1)  # the load may have been another
        limits_db = expected.limits_db(point.averages, allowance)
        return TrackReference(expected, "what this unit has shown before", False, allowance, limits_db)

    def _learn(self, point: TrackPoint) -> None:
        """Each speed's first seconds, and never what is over a limit, so that it cannot follow a fault."""
        shown = self._shown.cells.get(cell_of(point.rpm))
        if not shown or shown.duration_s < FROZEN_S:
            self._shown.add(point, FROZEN_S)
            self._stored = None
