"""What both kinds of report say of a verdict, and of the evidence for it."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from bearingwatch.core.evidence import Fault
from bearingwatch.core.results import Result, RunResult
from bearingwatch.core.severity import ALARMING, Severity
from bearingwatch.reports.concerns import Concern, concern_rank, remarks, result_concerns
from bearingwatch.reports.figures import Figure
from bearingwatch.reports.page import SIGNS, Page, utc
from bearingwatch.reports.words import words

MAX_PLOTTED_CHANNELS = 16  # more would make the browser slow and the report hard to read
MAX_LISTED_CONCERNS = 8
WHY_NOT_MORE = " Why not more: "
SIMULATED = "SIMULATED DATA. These results say nothing about a real bearing."


def show_verdict(
    page: Page, concerns: Sequence[Concern], notes: Sequence[str], unassessed: int = 0, kept: int = 0
) -> None:
    """`concerns` are worst first. Their `channel` says where, and may name a file too.

    Give the count of `unassessed` results if one concern stands for several. `kept` files are left out.
    """
    worst, *others = concerns
    headline = worst.title
    if worst.severity in ALARMING:
        headline += f", {worst.severity}" + (f": {worst.channel}" if worst.channel else "")
    elif worst.severity == "unknown":
        headline = words("not_assessed")
        if any(each.severity == "ok" for each in others):
            count = unassessed or sum(each.severity == "unknown" for each in concerns)
            headline = f"{words('no_fault_found')}, but {count} not assessed"
    severity = worst.severity
    if kept and severity == "ok":
        severity, headline = "unknown", f"{headline}, but {kept:,} not in this report"
    also = [
        f"{severity_label(each.severity)}: {each.title}" + (f" ({each.channel})" if each.channel else "")
        for each in others
        if each.severity in ALARMING
    ]
    if len(also) > MAX_LISTED_CONCERNS:
        also[MAX_LISTED_CONCERNS:] = [f"and {len(also) - MAX_LISTED_CONCERNS:,} more"]
    notes = [each.removesuffix(f"{WHY_NOT_MORE}{worst.detail}") for each in notes]  # said just above
    page.verdict(severity, headline, [worst.detail, _next_step(worst), *notes, left_out(kept)], also)


def left_out(kept: int) -> str:
    """For the files that a resumed run did not do again."""
    files = "1 file of an earlier run is" if kept == 1 else f"{kept:,} files of an earlier run are"
    return f"{files} not in this report. See the table that was written with it." if kept else ""


def coverage(results: Sequence[RunResult]) -> str:
    """How much could be judged, of the channel with the least."""
    least = min(results, key=lambda each: each.assessed_share)
    where = (
        f" on {least.channel}" if any(each.assessed_share > least.assessed_share for each in results) else ""
    )
    why = f"{WHY_NOT_MORE}{least.unassessed_reason}" if least.unassessed_reason else ""
    return f"{share(least.assessed_share)} of the running time could be assessed{where}.{why}"


def show_evidence(page: Page, title: str, result: Result, figures: Mapping[str, Figure]) -> None:
    worst, *others = result_concerns(result)
    page.heading(f"{title}: {worst.title}", 3)
    for label, concern in [("", worst), *((f"{each.title}: ", each) for each in others)]:
        page.paragraph(f"{label}{concern.detail} {_next_step(concern)}")
        if concern.measured:
            page.table(list(concern.measured), [list(concern.measured.values())])
    notes = remarks(result)
    for name, model in result.models.items():
        if model.label:
            probability = f"{model.probabilities.get(model.label, 0):.0%}"
            caveat = "" if model.applicable else "; the signal is unlike its training data, so it has no say"
            notes.append(f"{words(name)}: {words(model.label)} ({probability}){caveat}.")
    if result.baseline and result.baseline.state != "not_learned":
        notes.insert(0, f"Baseline: {result.baseline.reason}")
    page.paragraph(" ".join(notes), "quiet")
    if rows := [_fault_row(each) for each in result.faults]:
        page.table(list(rows[0]), [list(row.values()) for row in rows])
    page.figures(figures)


def _next_step(concern: Concern) -> str:
    return concern.advice and f"Next: {concern.advice}"


def _fault_row(fault: Fault) -> dict[str, object]:
    return {
        "Fault": words(fault.condition),
        "Score (1 names a part)": number(fault.score),
        "Order": number(fault.order, ".3f"),
        "Slip, %": number(fault.slip_percent, "+.2f"),
        "Harmonics": sum(not line.sideband for line in fault.lines),
        "Sidebands": sum(bool(line.sideband) for line in fault.lines),
        "Revolutions": number(fault.revolutions, ".0f"),
        "Found by": words(fault.found_by),
    }


def result_rank(result: Result) -> tuple[object, ...]:
    return *concern_rank(result_concerns(result)[0]), result.faults[0].score if result.faults else 0.0


def severity_label(severity: Severity) -> str:
    return f"{SIGNS[severity]}\N{NO-BREAK SPACE}{words(severity)}"


def acceleration_unit(results: Sequence[Result]) -> str:
    return "g" if all(each.units_known for each in results) else "unknown units"


def utc_stamp(time: datetime) -> str:
    return utc(time).removesuffix(" UTC")


def number(value: float | None, form: str = ".3g") -> str | None:
    return None if value is None else format(value, form)


def share(value: float) -> str:
    """Rounded down, so that 100% means all of it."""
    return f"{int(round(100 * value, 6))}%"
