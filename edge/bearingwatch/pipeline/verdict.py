"""Merges the detectors' assessments of one channel into one verdict. It knows no detector."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bearingwatch.core.conditions import PARTS, Condition, in_words
from bearingwatch.core.evidence import Fault
from bearingwatch.core.findings import (
    BEARING_ALARM,
    LEVEL_ALARM,
    MACHINE_ALARM,
    AlarmCause,
    AlarmCauses,
    Assessment,
    Finding,
    PartFinding,
    Unassessed,
    UnassessedCause,
)
from bearingwatch.core.results import ModelOutput
from bearingwatch.core.severity import Severity, severity_rank, worst


@dataclass(frozen=True)
class Verdict:
    """What all detectors together say of one channel's window."""

    condition: Condition
    severity: Severity
    reason: str
    faults: Sequence[Fault] = ()
    findings: Sequence[Finding] = ()
    heard_from: str | None = None
    unassessed_cause: UnassessedCause | None = None
    unchecked: Mapping[str, str] = field(default_factory=dict)
    causes: AlarmCauses = field(default_factory=dict)
    published: Mapping[str, object] = field(default_factory=dict)

    @property
    def level_severity(self) -> Severity:
        if cause := self.causes.get(LEVEL_ALARM):
            return cause.severity
        return "ok" if LEVEL_ALARM in self.causes else "unknown"


def decide(assessments: Sequence[Assessment], unusable: Unassessed | None = None) -> Verdict:
    """What one detector could not check, no other can vouch for."""
    verdict = _weigh(assessments, unusable)
    unchecked = {alarm: why for each in assessments for alarm, why in each.unchecked.items()}
    if not unchecked:
        return verdict
    causes = {alarm: cause for alarm, cause in verdict.causes.items() if cause or alarm not in unchecked}
    if verdict.condition == "no_fault_found":
        reason = " ".join([*unchecked.values(), verdict.reason])
        verdict = _no_verdict(Unassessed("unchecked", reason), causes, verdict.published)
    else:
        verdict = replace(verdict, reason=" ".join([verdict.reason, *unchecked.values()]))
    return replace(verdict, causes=causes, unchecked=unchecked)


def _weigh(assessments: Sequence[Assessment], unusable: Unassessed | None) -> Verdict:
    """Findings go by `_place`, and then an earlier detector comes before a later one."""
    for assessment in assessments:
        if any(isinstance(each, PartFinding) for each in assessment.findings):
            break
        if assessment.rejects_signal:
            return _no_verdict(Unassessed("silent", assessment.unjudged), {}, assessment.published)
    published = {name: value for each in assessments for name, value in each.published.items()}
    causes: AlarmCauses = {alarm: None for each in assessments for alarm in each.cleared}
    replaced = {id(finding) for each in assessments for finding in each.replaces}
    findings = [finding for each in assessments for finding in each.findings if id(finding) not in replaced]
    if not findings:
        if BEARING_ALARM in causes:
            return Verdict("no_fault_found", "ok", _grounds(assessments), causes=causes, published=published)
        why = unusable or Unassessed("undecided", "")
        if why.cause == "undecided":
            why = Unassessed(why.cause, f"{why.reason} {_grounds(assessments)}".strip())
        return _no_verdict(why, causes, published)

    findings.sort(key=_place)
    faults = findings[0].faults if isinstance(findings[0], PartFinding) else ()
    condition: Condition = faults[0].condition if faults else "abnormal"
    causes |= {each.alarm: _cause(each.alarm, findings, condition) for each in findings}
    return Verdict(
        condition,
        worst(each.severity for each in findings),
        _reason(findings) + (f" {unusable.reason}" if unusable else ""),
        faults,
        [each for each in findings if isinstance(each, Finding)],
        _heard_from(findings),
        causes=causes,
        published=published,
    )


def disagreement(verdict: Verdict, models: Mapping[str, ModelOutput]) -> str | None:
    """Which applicable models say something else."""
    agreeing: Collection[Condition | None] = [
        verdict.condition,
        *(fault.condition for fault in verdict.faults),
    ]
    if verdict.condition == "abnormal":
        agreeing = [*agreeing, *PARTS]
    others = [
        f"{name} says {in_words(output.condition)}"
        for name, output in models.items()
        if output.applicable and output.condition and output.condition not in agreeing
    ]
    return "; ".join(others) if others and verdict.condition != "not_assessed" else None


def _place(finding: Finding | PartFinding) -> int:
    """A named part comes first, then whatever says why a level has risen, and then the bare rise."""
    if isinstance(finding, PartFinding):
        return 0
    if finding.alarm == MACHINE_ALARM and finding.kind != "band":
        return 2
    return 1 if finding.kind == "impacts" else 3


def _no_verdict(why: Unassessed, causes: AlarmCauses, published: Mapping[str, object]) -> Verdict:
    return Verdict(
        "not_assessed", "unknown", why.reason, unassessed_cause=why.cause, causes=causes, published=published
    )


def _cause(alarm: str, findings: Sequence[Finding | PartFinding], condition: Condition) -> AlarmCause:
    own = [each for each in findings if each.alarm == alarm]
    if alarm != BEARING_ALARM:
        kinds = tuple(dict.fromkeys(each.kind for each in own if isinstance(each, Finding)))
        severity = worst(each.severity for each in own)
        return AlarmCause(severity, condition, _reason(own), kinds, _heard_from(own))
    # The overall level says how far a bearing's damage has gone.
    levels = [each for each in findings if each.alarm == LEVEL_ALARM]
    severity = worst(each.severity for each in [*own, *levels])
    parts = tuple(fault.condition for fault in own[0].faults) if isinstance(own[0], PartFinding) else ()
    return AlarmCause(severity, condition, _reason([*own, *levels]), parts, _heard_from(own))


def _heard_from(findings: Sequence[Finding | PartFinding]) -> str | None:
    """The source, if all that was found comes from other channels. A neighbour's fault raises levels too."""
    located = [
        each for each in findings if isinstance(each, PartFinding) or each.kind not in ("level", "band")
    ]
    return located[0].heard_from if located and all(each.heard_from for each in located) else None


def _reason(findings: Sequence[Finding | PartFinding]) -> str:
    first = findings[0]
    gravest = max(findings, key=lambda each: severity_rank(each.severity))
    reason = first.reason if gravest is first else f"{first.reason} {gravest.reason}"
    return f"Hears {first.heard_from}: {reason}" if first.heard_from else reason


def _grounds(assessments: Sequence[Assessment]) -> str:
    """What the first detector to clear the bearing saw, and what later ones could not judge."""
    sentences = [each.unjudged for each in assessments]
    for place, assessment in enumerate(assessments):
        if BEARING_ALARM in assessment.cleared:
            sentences = [assessment.cleared[BEARING_ALARM], *sentences[place:]]
            break
    return " ".join(filter(None, sentences))
