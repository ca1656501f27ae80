"""Moves to the `machine` alarm what earlier detectors found, and nothing shows to be the bearing's."""

from bearingwatch.core.findings import MACHINE_ALARM, Assessment, Finding
from bearingwatch.core.results import BaselineComparison
from bearingwatch.detectors.bearing.diagnosis import BearingDiagnosis
from bearingwatch.detectors.features import ChannelFeatures


def with_moved_findings(features: ChannelFeatures, own: Assessment | None) -> Assessment | None:
    """`own` is what the order tracks say. None is not judged, by them or by a baseline's bands."""
    findings = own.findings if own else ()
    moved = _not_the_bearings(
        features, any(isinstance(each, Finding) and each.kind == "looseness" for each in findings)
    )
    if moved:
        as_machine = (each.model_copy(update={"alarm": MACHINE_ALARM}) for each in moved)
        return Assessment((*findings, *as_machine), replaces=moved)
    if not own and baseline_state(features) == "matches":
        return Assessment()
    return own


def baseline_state(features: ChannelFeatures) -> str | None:
    """What the level detector's comparison of the bands gave."""
    comparisons = (each.published.get("baseline") for each in features.earlier)
    return next((each.state for each in comparisons if isinstance(each, BaselineComparison)), None)


def _not_the_bearings(features: ChannelFeatures, is_loose: bool) -> tuple[Finding, ...]:
    """Where the envelope cannot judge, a band is all that watches the bearing, and so stays with it."""
    earlier = [each for one in features.earlier for each in one.findings if isinstance(each, Finding)]
    bearing = features.measured(BearingDiagnosis)
    if not (earlier and bearing) or bearing.faults:
        return ()
    knocks = is_loose and bearing.impacts and bearing.impacts.order == 1
    if not knocks and (bearing.new_order or bearing.envelope.condition != "no_fault_found"):
        return ()
    return tuple(each for each in earlier if each.kind == "band" or (knocks and each.kind == "impacts"))
