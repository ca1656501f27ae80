"""Compares one channel's finished track with its baseline and with the absolute limits on its orders."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bearingwatch.core.motor_test import Cause, FailureKind
from bearingwatch.core.motor_type import Limit
from bearingwatch.core.stream import Floats
from bearingwatch.detectors.tracks.columns import (
    BAND_COLUMNS,
    IMPULSIVENESS,
    WHOLE_ORDER_COLUMNS,
    column_name,
    listed_db,
    order_column,
    to_power,
)
from bearingwatch.detectors.tracks.reference import TrackReference
from bearingwatch.detectors.tracks.track import Track, TrackPoint
from bearingwatch.dsp.levels import MM_S2_PER_G
from bearingwatch.dsp.order_levels import ORDERS
from bearingwatch.pipeline.motor_test.detail import Curve

MOST_CAUSES = 4  # for each channel; one fault can raise hundreds of columns
CURVES = 10
SILENT_DB = 15.0  # no good motor is this much quieter than its type


def order_limit_db(limit: Limit, rpm: Floats) -> Floats:
    """The lower of its acceleration and its velocity, re 1 g at each speed; NaN where it does not hold."""
    assert limit.order
    by_velocity_g = (limit.velocity_mm_s or np.inf) * 2 * np.pi * limit.order * rpm / 60 / MM_S2_PER_G
    levels_db = 20 * np.log10(np.minimum(by_velocity_g, limit.rms_g or np.inf))
    return np.where([limit.holds_at(each) for each in rpm.tolist()], levels_db, np.nan)


class TrackComparison:
    """Its tables are (cells, columns), in dB, and NaN where there is no value."""

    def __init__(
        self,
        track: Track,
        reference: Callable[[TrackPoint], TrackReference | None],
        limits: Sequence[Limit] = (),
    ) -> None:
        self.track, self.levels_db, self._rpm = track, track.levels_db, np.array(track.rpm)
        self.expected_db, self._learned_db, self._set_db = np.full(
            (3, *self.levels_db.shape), np.nan, np.float32
        )
        self._against = "the baseline"
        for row, point in enumerate(track.points()):
            if found := reference(point):
                self.expected_db[row], self._learned_db[row] = found.levels_db, found.limits_db
                self._against = found.against
        self.unmeasured: list[Limit] = []  # not measured for most of the time in which they held
        durations_s = np.array(track.durations_s)
        for limit in limits:
            if limit.order:
                column, limit_db = order_column(limit.order), order_limit_db(limit, self._rpm)
                self._set_db[:, column] = np.fmin(self._set_db[:, column], limit_db)
                holds, measured = ~np.isnan(limit_db), ~np.isnan(self.levels_db[:, column])
                if durations_s[holds & measured].sum() <= durations_s[holds & ~measured].sum():
                    self.unmeasured.append(limit)
        self.limits_db = np.fmin(self._learned_db, self._set_db)
        self.excess_db = np.nan_to_num(self.levels_db - self.limits_db, nan=-np.inf)

    def compared_s(self, rpm_range: tuple[float, float] = (0, np.inf)) -> tuple[float, float]:
        """Seconds in this range that the baseline has learned, and that it has not."""
        durations_s = self.track.durations_s * ((self._rpm >= rpm_range[0]) & (self._rpm <= rpm_range[1]))
        learned = np.isfinite(self.expected_db).any(axis=1)
        return float(durations_s[learned].sum()), float(durations_s[~learned].sum())

    def silent_s(self) -> float:
        """Seconds in which the channel was far quieter than a good motor."""
        own, expected = (
            np.nansum(to_power(each[:, BAND_COLUMNS]), axis=1) for each in (self.levels_db, self.expected_db)
        )
        return float(np.array(self.track.durations_s)[own < expected * 10 ** (-SILENT_DB / 10)].sum())

    def failed_columns(self) -> list[int]:
        """The few that are furthest over their limits: orders without their skirts, and then the rest."""
        worst_db, failed = self.excess_db.max(axis=0), list[int]()
        for column in np.argsort(-worst_db)[: np.count_nonzero(worst_db > 0)].tolist():
            if column >= len(ORDERS) or not (column - 1 in failed or column + 1 in failed):
                failed.append(column)
        orders, others = ([each for each in failed if (each < len(ORDERS)) == side] for side in (True, False))
        # An order that fails raises its band too, so a band is named only where no order is.
        failing = (self.excess_db[:, orders] > 0).any(axis=1)
        others = [each for each in others if not failing[self.excess_db[:, each].argmax()]]
        return [*orders, *others][:MOST_CAUSES]

    def causes(self, channel: str, units_known: bool) -> Iterator[Cause]:
        for column in self.failed_columns():
            row, over = self.excess_db[:, column].argmax(), self._rpm[self.excess_db[:, column] > 0]
            level_db, limit_db = float(self.levels_db[row, column]), float(self.limits_db[row, column])
            kind: FailureKind = "order" if column < len(ORDERS) else "band"
            value, limit, unit = 10 ** (level_db / 20), 10 ** (limit_db / 20), "g" if units_known else ""
            if column == IMPULSIVENESS:
                kind, value, limit, unit = "impulsiveness", 3 * value**2, 3 * limit**2, "kurtosis"
            why = f"That is {level_db - self.expected_db[row, column]:.1f} dB over {self._against}."
            if self._set_db[row, column] == limit_db:
                kind, why = "limit", "The type sets that limit."
            span = f", and over its limit from {over[0]:.0f} to {over[-1]:.0f} rpm" if len(over) > 1 else ""
            yield Cause(
                verdict="fail",
                kind=kind,
                subject=column_name(column).removeprefix("the "),
                reason=f"{channel}: {column_name(column)} is {with_unit(value, unit)} "
                f"at {self._rpm[row]:.0f} rpm (limit {with_unit(limit, unit)}){span}. {why}",
                channel=channel,
                order=_order(column),
                rpm=self._rpm[row],
                rpm_range=(over[0], over[-1]),
                value=float(f"{value:.3g}"),
                limit=float(f"{limit:.3g}"),
                unit=unit,
            )

    def curves(self) -> list[Curve]:
        failed = self.failed_columns()
        limited = np.flatnonzero(np.isfinite(self._set_db).any(axis=0)).tolist()
        powers = np.nansum(to_power(self.levels_db[:, WHOLE_ORDER_COLUMNS]), axis=0)
        strongest = [order_column(order) for order in (np.argsort(-powers)[:CURVES] + 1).tolist()]
        wanted = dict.fromkeys([*failed, *limited, order_column(1), order_column(2), *strongest])
        return [
            Curve(
                name=column_name(column).removeprefix("the "),
                order=_order(column),
                failed=column in failed,
                levels_db=listed_db(self.levels_db[:, column]),
                expected_db=listed_db(self.expected_db[:, column]),
                limits_db=listed_db(self.limits_db[:, column]),
            )
            for column in dict.fromkeys([*[*wanted][: max(CURVES, len(failed + limited))], IMPULSIVENESS])
        ]


def with_unit(value: float, unit: str) -> str:
    return f"{value:.3g}" if unit in ("", "kurtosis") else f"{value:.3g} {unit}"


def _order(column: int) -> float | None:
    return float(ORDERS[column]) if column < len(ORDERS) else None
