"""The report of one recording or of a series, as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from bearingwatch.core.results import FileResult
from bearingwatch.reports.concerns import Concern, result_concerns, worst_first
from bearingwatch.reports.evidence import (
    MAX_PLOTTED_CHANNELS,
    SIMULATED,
    acceleration_unit,
    coverage,
    number,
    result_rank,
    severity_label,
    share,
    show_evidence,
    show_verdict,
    utc_stamp,
)
from bearingwatch.reports.figures import Figure, trend_figure
from bearingwatch.reports.page import Page
from bearingwatch.reports.trend import PlotPoint, fault_onset, level_onset, tally
from bearingwatch.reports.words import words

MAX_UNFOLDED_ROWS = 100
MIN_SERIES_FILES = 3


@dataclass(frozen=True, eq=False)
class ChannelReport:
    """One channel of one recording, with all that a report shows of it."""

    result: FileResult
    facts: Mapping[str, str]  # how it was read
    start: datetime
    dated: bool  # the file or its name says when it was recorded
    figures: Mapping[str, Figure]
    trend: Sequence[PlotPoint]


def files_report(
    reports: Sequence[ChannelReport],
    names: Mapping[str, str],
    problems: Sequence[str],
    settings: Mapping[str, object],
    kept: int = 0,
) -> str:
    """`names` gives each file's short name. `kept` counts those that only an earlier run did."""
    results = [each.result for each in reports]
    page = Page(
        f"Bearing report: {names[results[0].file] if len(names) == 1 else f'{len(names)} recordings'}"
    )
    if simulated := {names[each.file] for each in results if each.recorded_source == "synthetic"}:
        which = f" ({', '.join(sorted(simulated))})" if len(simulated) < len(names) else ""
        page.paragraph(SIMULATED + which, "notice")
    notes = [coverage(results), *[f"In all: {tally(results)}."] * (len(results) > 1)]
    show_verdict(page, file_concerns(results, names, problems), notes, kept=kept)
    if problems:
        page.heading("Files that were not analysed")
        for problem in problems:
            page.paragraph(problem, "warning")
    onsets = _show_series(page, reports, names)

    page.heading("Results")
    worst = [result_concerns(each)[0] for each in results]
    rows = [{"File": names[each.file], **_row(each, top)} for each, top in zip(results, worst, strict=True)]
    folded = f"All {len(results):,} results" if len(results) > MAX_UNFOLDED_ROWS else ""
    page.table(list(rows[0]), [list(row.values()) for row in rows], [each.severity for each in worst], folded)
    if not all(each.units_known for each in results):
        page.paragraph("* Units unknown: levels are in the file's own, and no velocity zone is claimed.")

    page.heading("Evidence")
    if len(reports) > MAX_PLOTTED_CHANNELS:
        page.paragraph("For onsets and the most severe results. Report a file alone to see its own.", "quiet")
    for report in _worth_showing(reports, onsets):
        _show_channel(page, report, names[report.result.file])
    return page.finish(settings)


def file_concerns(
    results: Sequence[FileResult], names: Mapping[str, str], problems: Sequence[str]
) -> list[Concern]:
    """A file that could not be read counts as one that was not assessed."""
    found = [
        concern.model_copy(update={"channel": f"{result.channel} in {names[result.file]}"})
        for result in sorted(results, key=result_rank, reverse=True)
        for concern in result_concerns(result)
    ]
    title = words("not_assessed")
    unread = [Concern(key=each, severity="unknown", title=title, detail=each) for each in problems]
    return worst_first([*found, *unread])


def _row(result: FileResult, worst: Concern) -> dict[str, object]:
    levels, mark = result.levels, "" if result.units_known else "*"
    rms, peak = (each and each + mark for each in map(number, (levels.rms_g, levels.peak_g)))
    return {
        "Channel": result.channel,
        "Condition": worst.title,
        "Severity": severity_label(worst.severity),
        "Assessed": share(result.assessed_share),
        "Onset, s": number(result.onset_s, ".0f"),
        "rpm": number(result.rpm, ".0f"),
        "RMS, g": rms,
        "Peak, g": peak,
        "Kurtosis": number(levels.kurtosis),
        "Velocity, mm/s": number(levels.velocity_rms_mm_s) if result.units_known else None,
        "Zone": levels.velocity_zone,
    }


def _show_series(
    page: Page, reports: Sequence[ChannelReport], names: Mapping[str, str]
) -> list[ChannelReport]:
    """For the channels that enough files share. Returns the reports at which a fault sets in."""
    dated = (
        all(each.dated for each in reports) and len({utc_stamp(f.start) for f in reports}) >= len(names) / 2
    )
    series: dict[str, list[ChannelReport]] = {}
    for report in sorted(reports, key=lambda each: each.start) if dated else reports:
        series.setdefault(report.result.channel, []).append(report)
    series = {name: records for name, records in series.items() if len(records) >= MIN_SERIES_FILES}
    if not series:
        return []
    numbers = {file: n for n, file in enumerate(names, 1)}

    def place(report: ChannelReport) -> str | int:
        return utc_stamp(report.start) if dated else numbers[report.result.file]

    points = {name: [PlotPoint.of(each.result) for each in records] for name, records in series.items()}
    rows, onsets = [], []
    for name, records in series.items():
        first = next((n for n, point in enumerate(points[name]) if point.faulty), None)
        onset, rise = fault_onset(points[name]), level_onset(points[name])
        files = [None if n is None else names[records[n].result.file] for n in (first, onset, rise)]
        rows.append((name, "None" if onset is None else words(points[name][onset].condition), *files))
        onsets += [] if onset is None else [records[onset]]
    page.heading("Trend and onset")
    if not dated:
        page.paragraph("The files do not say when they were recorded, so they stand as given.", "quiet")
    page.table(("Channel", "Sustained fault", "First finding", "Onset", "RMS rises from"), rows)
    plotted = sorted(series, key=lambda name: not any(each.faulty for each in points[name]))[
        :MAX_PLOTTED_CHANNELS
    ]
    figure = trend_figure(
        {name: each for name, each in points.items() if name in plotted},
        {name: list(map(place, records)) for name, records in series.items()},
        "Time, UTC" if dated else "File",
        acceleration_unit([each.result for each in reports]),
        (min(map(place, onsets)), "Onset ") if onsets else None,
    )
    page.figures({"Levels and verdicts": figure})
    return onsets


def _worth_showing(reports: Sequence[ChannelReport], onsets: list[ChannelReport]) -> Sequence[ChannelReport]:
    if len(reports) <= MAX_PLOTTED_CHANNELS:
        return reports
    ranked = sorted(reports, key=lambda each: result_rank(each.result), reverse=True)
    strongest: dict[tuple[str, str], ChannelReport] = {}
    for report in ranked:
        strongest.setdefault((report.result.channel, report.result.condition), report)
    return list(dict.fromkeys([ranked[0], *onsets, *strongest.values()]))[:MAX_PLOTTED_CHANNELS]


def _show_channel(page: Page, report: ChannelReport, file: str) -> None:
    result = report.result
    show_evidence(page, f"{file}, {result.channel}", result, report.figures)
    if len(report.trend) > 2:
        seconds = [round((each.time - report.start).total_seconds(), 3) for each in report.trend]
        onset = (result.onset_s, f"Onset at {result.onset_s:.0f} s ") if result.onset_s else None
        trend, places = {result.channel: report.trend}, {result.channel: seconds}
        page.figures(
            {
                "Through the recording": trend_figure(
                    trend, places, "Time, s", acceleration_unit([result]), onset
                )
            }
        )
    page.table(list(report.facts), [list(report.facts.values())])
