"""The report of `analyze --series`: one machine's life."""

from collections.abc import Mapping, Sequence

from bearingwatch.core.results import FileResult
from bearingwatch.pipeline.coverage import LEAST_ASSESSED_SHARE
from bearingwatch.reports.evidence import (
    MAX_PLOTTED_CHANNELS,
    SIMULATED,
    acceleration_unit,
    result_rank,
    show_evidence,
    show_verdict,
)
from bearingwatch.reports.figures import trend_figure
from bearingwatch.reports.files import ChannelReport, file_concerns
from bearingwatch.reports.life import ChannelLife, channel_lives
from bearingwatch.reports.page import Page
from bearingwatch.reports.trend import PlotPoint, tally
from bearingwatch.reports.wear import show_wear


def series_report(
    results: Sequence[FileResult],
    evidence: Sequence[ChannelReport],
    names: Mapping[str, str],
    problems: Sequence[str],
    settings: Mapping[str, object],
) -> str:
    """`names` gives each snapshot's short name, in the order of the series."""
    lives = channel_lives(results)
    page = Page(f"Wear report: {len(names):,} snapshots")
    if any(each.recorded_source == "synthetic" for each in results):
        page.paragraph(SIMULATED, "notice")
    # The latest of a channel's worst results, which has seen the most.
    worst = [max(reversed(life.results), key=_rank) for life in lives]
    lapses = [lapse for life in lives if (lapse := _telling_lapse(life))]
    unassessed = len(problems) + sum(
        each.severity == "unknown" for life in lives for each in life.running or life.results
    )
    notes = [f"In all: {tally(results)}.", f"{len(problems):,} could not be read." if problems else ""]
    show_verdict(page, file_concerns([*worst, *lapses], names, problems), notes, unassessed)

    for life in lives:
        page.paragraph(f"{life.channel}: {' '.join(life.sentences(names))}")
    _show_trends(page, lives, names)
    if problems:
        page.heading("Files that were not analysed")
        page.table(["Why"], [[each] for each in problems], folded=f"All {len(problems):,}")

    page.heading("Evidence")
    page.paragraph("For each channel's first warning, its first danger, and the last snapshot.", "quiet")
    ranked = sorted(evidence, key=lambda each: result_rank(each.result), reverse=True)
    for report in ranked[:MAX_PLOTTED_CHANNELS]:
        result = report.result
        show_evidence(page, f"{names[result.file]}, {result.channel}", result, report.figures)
    return page.finish(settings)


def _rank(result: FileResult) -> tuple[bool, bool, bool, bool]:
    """A snapshot of a stopped rig does not make a whole life unassessed."""
    severity = result.severity
    return severity == "danger", severity == "warning", severity == "ok", bool(result.faults)


def _telling_lapse(life: ChannelLife) -> FileResult | None:
    """The last snapshot that was not assessed, if the life ends so or too little of it was. Stops aside."""
    running = life.running
    lapses = [each for each in running if each.severity == "unknown"]
    if lapses and (lapses[-1] is running[-1] or 1 - len(lapses) / len(running) < LEAST_ASSESSED_SHARE):
        return lapses[-1]
    return None


def _show_trends(page: Page, lives: Sequence[ChannelLife], names: Mapping[str, str]) -> None:
    wears = {life.channel: life.wear for life in lives if life.wear}
    numbers = {file: n for n, file in enumerate(names, 1)}
    is_timed = any(each.running_hours for each in wears.values())
    x_title = "Running hours" if is_timed else "Snapshot"

    def place(result: FileResult) -> float | None:
        if not is_timed:
            return numbers[result.file]
        return result.wear.running_hours if result.wear else None

    plotted = sorted(lives, key=lambda life: -life.wear.growth_db if life.wear else 0)[:MAX_PLOTTED_CHANNELS]
    places = {life.channel: list(map(place, life.results)) for life in plotted}
    points = {life.channel: list(map(PlotPoint.of, life.results)) for life in plotted}
    show_wear(page, wears, points, places, x_title, lambda wear: wear.onset_hours)
    page.heading("Trend")
    unit = acceleration_unit([life.results[-1] for life in lives])
    page.figures({"Levels and verdicts": trend_figure(points, places, x_title, unit)})
