"""What the auxiliary channels say: unbalanced phase currents, and values past their limits."""

from collections.abc import Mapping, Sequence

from bearingwatch.core.currents import Currents
from bearingwatch.core.findings import MACHINE_ALARM, Assessment, Finding
from bearingwatch.core.limits import Limits
from bearingwatch.core.stream import Auxiliary


def judge_currents(currents: Currents | None, limit_percent: float) -> Assessment | None:
    """None when their balance could not be measured."""
    if not currents or (percent := currents.unbalance_percent) is None:
        return None
    measured = f"The negative-sequence current is {percent:.1f}% of the positive"
    if percent < limit_percent:
        return Assessment.clear(MACHINE_ALARM, f"{measured}, which is under the limit of {limit_percent:g}%.")
    advice = "Measure each phase's resistance and inductance, and check the terminals and the supply."
    if currents.sensor_mismatch_percent is None:
        advice += " With two current sensors, a wrong scale on one looks the same."
    return Assessment.found(
        Finding(
            kind="current_unbalance",
            alarm=MACHINE_ALARM,
            reason=f"{measured}, and the limit is {limit_percent:g}%. "
            "That usually means shorted turns, a bad connection or an unbalanced supply.",
            advice=advice,
            rate_hz=currents.frequency_hz,
            unbalance_percent=percent,
        )
    )


def _judge_auxiliary(auxiliary: Auxiliary, limits: Limits, rms: float | None) -> Assessment:
    if rms is None:
        return Assessment.cannot_check(
            MACHINE_ALARM,
            f"The limits of {auxiliary.name} cannot be checked, because its samples are not numbers.",
        )
    if not (reached := limits.reached(rms)):
        return Assessment()
    severity, limit = reached
    value, limit_text = (f"{each:.4g} {auxiliary.unit}".strip() for each in (rms, limit))
    reason = f"The RMS of {auxiliary.name} is {value}, and its {severity} limit is {limit_text}."
    return Assessment.found(Finding(kind="auxiliary", alarm=MACHINE_ALARM, severity=severity, reason=reason))


def judge_auxiliaries(auxiliaries: Sequence[Auxiliary], rms: Mapping[str, float | None]) -> list[Assessment]:
    """One for each that has limits."""
    return [_judge_auxiliary(each, each.limits, rms[each.name]) for each in auxiliaries if each.limits]
