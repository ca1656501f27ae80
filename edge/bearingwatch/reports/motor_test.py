"""The report of one motor's test, or of several motors, as one self-contained HTML page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue

from bearingwatch.core.motor_test import MotorTestRecord, MotorVerdict
from bearingwatch.core.severity import Severity
from bearingwatch.detectors.tracks.track import Track
from bearingwatch.pipeline.motor_test.detail import ChannelDetail, MotorTestDetail
from bearingwatch.reports.concerns import result_concerns
from bearingwatch.reports.evidence import (
    MAX_PLOTTED_CHANNELS,
    SIMULATED,
    acceleration_unit,
    left_out,
    number,
    share,
    show_evidence,
    utc_stamp,
)
from bearingwatch.reports.figures import Figure, envelope_figures
from bearingwatch.reports.page import SIGNS, Page, utc
from bearingwatch.reports.track_figures import campbell_figures, curve_figure, motors_figure, speed_figure

SEVERITIES: dict[MotorVerdict, Severity] = {
    "fail": "danger",
    "invalid": "warning",
    "pass": "ok",
}  # worst first
MEANINGS = {
    "pass": "It covered every step, and kept to every limit that it was judged by.",
    "fail": "",
    "invalid": "This test says nothing of the motor. Remove the cause, and test it again.",
}
UNFOLDED_CURVES = 4
MAX_DETAILED_MOTORS = 20  # each channel adds about 0.4 MB
MAX_COMPARED_MOTORS, MAX_COMPARED_ORDERS = 100, 8
BAND_KEY = (
    "Blue is this motor. The green band runs from the mean of good motors up to the limit, which is the "
    "orange line. A cross is over the limit."
)


def motor_test_report(
    record: MotorTestRecord,
    test: MotorTestDetail | None,
    raw_signal: Mapping[str, Figure] = {},
    links: Mapping[str, str] = {},
    plotly_url: str | None = None,
) -> str:
    """`links` are addresses by their text. With `plotly_url`, the page loads that and does not hold it."""
    page = Page(f"Test of {record.motor_id}")
    page.links(links)
    if record.source in ("synthetic", "replay"):
        page.paragraph(SIMULATED, "notice")
    _show_record(page, record)
    if not test:
        page.paragraph("Only the record of this test is stored, without its tracks.", "warning")
        return page.finish({}, plotly_url)
    _show_channels(page, test)
    if record.capture:
        page.heading("Raw signal of the failure")
        state = "holds the seconds around the worst one" if raw_signal else "is not on the bench's disk now"
        page.paragraph(f"The capture {record.capture} {state}.")
        page.figures(raw_signal)
    _show_limits(page, test)
    return page.finish(_settings(test), plotly_url)


def motor_tests_report(tests: Sequence[MotorTestDetail], problems: Sequence[str] = (), kept: int = 0) -> str:
    """Each test is a motor of its own. `problems` are the files that could not be judged.

    `kept` counts the files that only an earlier run judged.
    """
    if len(tests) == 1 and not problems and not kept:
        return motor_test_report(tests[0].record, tests[0])
    records = [each.record for each in tests]
    page = Page(f"Report of {len(tests):,} {'test' if len(tests) == 1 else 'tests'}")
    if any(each.source == "synthetic" for each in records):
        page.paragraph(SIMULATED, "notice")
    counts = Counter(each.verdict for each in records)
    tally = [f"{counts[each]:,} {each}" for each in SEVERITIES if counts[each]]
    tally += [f"{len(problems):,} not judged"] * bool(problems)
    tally += [f"{kept:,} not in this report"] * bool(kept)
    is_in_doubt = counts["invalid"] or problems or kept
    worst: MotorVerdict = "fail" if counts["fail"] else "invalid" if is_in_doubt else "pass"
    subjects = Counter(subject for each in records for subject in _subjects(each))
    commonest = ", ".join(f"{subject} ({count})" for subject, count in subjects.most_common(6))
    sentences = [commonest and f"Commonest reasons: {commonest}.", *problems, left_out(kept)]
    page.verdict(SEVERITIES[worst], ", ".join(tally), sentences)
    page.table(
        ("Motor", "Type", "Verdict", "Reasons", "Assessed", "File"),
        [
            (r.motor_id, r.motor_type, _label(r), ", ".join(_subjects(r)), share(r.assessed_share), r.file)
            for r in records
        ],
        [SEVERITIES[each.verdict] for each in records],
    )
    _show_comparison(page, tests)
    detailed = sorted(tests, key=lambda each: list(SEVERITIES).index(each.record.verdict))
    page.heading("Each motor")
    if len(tests) > MAX_DETAILED_MOTORS:
        page.paragraph(f"The worst {MAX_DETAILED_MOTORS}. Judge a file alone to see its own.", "quiet")
    for test in detailed[:MAX_DETAILED_MOTORS]:
        with page.folded(f"{_label(test.record)}: {test.record.motor_id}"):
            _show_record(page, test.record)
            _show_channels(page, test)
    settings: dict[str, object] = {}
    for name, test in {each.record.motor_type: each for each in tests}.items():
        _show_limits(page, test)
        settings |= {f"Baseline of {name or 'motors with no type'}, SHA-256": test.baseline_sha256}
        settings |= _flattened(test.settings)
    return page.finish(settings)


def _label(record: MotorTestRecord) -> str:
    return f"{SIGNS[SEVERITIES[record.verdict]]}\N{NO-BREAK SPACE}{record.verdict.capitalize()}"


def _subjects(record: MotorTestRecord) -> list[str]:
    return list(dict.fromkeys(each.subject for each in record.causes))


def _show_record(page: Page, record: MotorTestRecord) -> None:
    headline = f"{record.verdict.upper()}: {record.motor_id}"
    page.verdict(SEVERITIES[record.verdict], headline, [*record.reasons, MEANINGS[record.verdict]])
    for note in record.notes:
        page.paragraph(note, "quiet")
    facts = {
        "Type": record.motor_type or "None",
        "Bench": record.bench,
        "Began, UTC": utc_stamp(record.started),
        "Length, s": f"{record.duration_s:.0f}",
        "Assessed": share(record.assessed_share),
        **({"File": record.file} if record.file else {"Test": record.id}),
    }
    page.table(list(facts), [list(facts.values())])
    if record.steps:
        page.table(
            ("Step", "Required", "Measured, s", "Covered"),
            [
                (
                    step.name,
                    "Every speed" if step.required_s is None else f"{step.required_s:g} s",
                    f"{step.measured_s:g}",
                    f"{SIGNS['ok' if step.covered else 'warning']} {share(step.share)}",
                )
                for step in record.steps
            ],
            ["ok" if each.covered else "warning" for each in record.steps],
        )


def _show_channels(page: Page, test: MotorTestDetail) -> None:
    if not test.channels:
        return
    verdicts: dict[str | None, MotorVerdict] = {c.channel: c.verdict for c in reversed(test.record.causes)}
    named = list(dict.fromkeys(each.channel for each in test.record.causes))
    channels = sorted(
        test.channels, key=lambda each: [*named, each.result.channel].index(each.result.channel)
    )
    page.table(
        ("Channel", "Reasons", "Bearing and findings", "Assessed", "RMS", "Kurtosis", "Velocity, mm/s"),
        [_channel_row(each, test.record) for each in channels],
        [_channel_severity(each, verdicts.get(each.result.channel)) for each in channels],
        f"All {len(channels)} channels" if len(channels) > MAX_PLOTTED_CHANNELS else "",
    )
    for channel in channels[:MAX_PLOTTED_CHANNELS]:
        page.heading(channel.result.channel)
        _show_channel(page, channel, test.record)
    if any(rpm for _, rpm in test.speeds):
        page.heading("Speed through the test")
        page.figures({"": speed_figure(test)}, columns=1)


def _channel_severity(channel: ChannelDetail, verdict: MotorVerdict | None) -> Severity:
    """`verdict` is that of its own causes. Having none does not make a channel assessed."""
    if verdict:
        return SEVERITIES[verdict]
    return "unknown" if channel.result.severity == "unknown" else "ok"


def _channel_row(channel: ChannelDetail, record: MotorTestRecord) -> tuple[object, ...]:
    result, levels = channel.result, channel.result.levels
    subjects = dict.fromkeys(each.subject for each in record.causes if each.channel == result.channel)
    worst, rms = result_concerns(result)[0], number(levels.rms_g)
    return (
        result.channel,
        ", ".join(subjects) or None,
        worst.title,
        share(result.assessed_share),
        rms and f"{rms} {acceleration_unit([result])}",
        number(levels.kurtosis),
        number(levels.velocity_rms_mm_s) if result.units_known else None,
    )


def _show_channel(page: Page, channel: ChannelDetail, record: MotorTestRecord) -> None:
    """A damaged bearing raises every band, so its own evidence goes before the tracks."""
    result = channel.result
    figures = envelope_figures(result, channel.envelope)
    if result.faults:
        show_evidence(page, "Bearing and findings", result, figures)
    if track := channel.track:
        _show_tracks(page, channel, track, record)
    else:
        page.paragraph("It has no order tracks: it was never measured at a known speed.", "quiet")
    if not result.faults:
        show_evidence(page, "Bearing and findings", result, figures)


def _show_tracks(page: Page, channel: ChannelDetail, track: Track, record: MotorTestRecord) -> None:
    unit = acceleration_unit([channel.result])
    curves = [each for each in channel.curves if any(level is not None for level in each.levels_db)]
    figures = [
        (
            each.name[0].upper() + each.name[1:] + (": over its limit" if each.failed else ""),
            curve_figure(track, each, unit),
        )
        for each in curves
    ]
    has_limits = any(limit is not None for each in curves for limit in each.limits_db)
    page.heading("Order tracks", 3)
    page.paragraph(
        BAND_KEY if has_limits else "There was no baseline or limit to compare them with.", "quiet"
    )
    page.figures(dict(figures[:UNFOLDED_CURVES]))
    if rest := dict(figures[UNFOLDED_CURVES:]):
        with page.folded(f"{len(rest)} more: {', '.join(rest).lower()}"):
            page.figures(rest)
    causes = [each for each in record.causes if each.channel == channel.result.channel]
    page.figures(campbell_figures(track, causes, unit), columns=2)


def _show_comparison(page: Page, tests: Sequence[MotorTestDetail]) -> None:
    """Only motors of one type share a plot: order 1 of each channel, and the orders that failed."""
    figures: dict[str, Figure] = {}
    failed = Counter(
        (test.record.motor_type, each.channel, each.order)
        for test in tests
        for each in test.record.causes
        if each.kind in ("order", "limit") and each.order
    )
    firsts = [(t.record.motor_type, each.result.channel, 1.0) for t in tests for each in t.channels]
    for type_name, name, order in dict.fromkeys([*(key for key, _ in failed.most_common()), *firsts]):
        found = [
            (test.record, each, each.track)
            for test in tests
            for each in test.channels
            if each.track and (test.record.motor_type, each.result.channel) == (type_name, name)
        ]
        if len(found) < 2:
            continue
        motors = [
            (r.motor_id, any((c.channel, c.order) == (name, order) for c in r.causes), track)
            for r, _, track in found
        ]
        motors = sorted(motors, key=lambda each: not each[1])[:MAX_COMPARED_MOTORS]
        caption = f"Order {order:g} on {name}" + (f", {type_name}" if type_name else "")
        figures[caption] = motors_figure(motors, order, acceleration_unit([each[1].result for each in found]))
        if len(figures) == MAX_COMPARED_ORDERS:
            break
    if figures:
        page.heading("The motors side by side")
        page.paragraph(
            "Each line is a motor; orange ones failed on that order. Point at one for its name.", "quiet"
        )
        page.figures(figures)


def _show_limits(page: Page, test: MotorTestDetail) -> None:
    motor_type, name = test.motor_type, test.record.motor_type
    page.heading(f"Limits of {name}" if name else "Limits")
    margin = f", widened by {motor_type.margin_db:+g} dB" if motor_type and motor_type.margin_db else ""
    page.paragraph(
        f"Each order and band has a limit at each speed, from the baseline{margin}."
        if test.baseline_sha256
        else "There was no baseline, so orders and bands were not compared with good motors."
    )
    if motor_type and motor_type.limits:
        page.table(
            ("Channel", "Of", "Speeds, rpm", "RMS, g", "Velocity, mm/s", "Kurtosis"),
            [
                (
                    each.channel or "Every one",
                    f"Order {each.order:g}" if each.order else "The whole signal",
                    "{:g} to {:g}".format(*each.rpm_range) if each.rpm_range else "All",
                    *(each.rms_g, each.velocity_mm_s, each.kurtosis),
                )
                for each in motor_type.limits
            ],
        )


def _settings(test: MotorTestDetail) -> dict[str, object]:
    """As they were when it was judged."""
    own = test.motor_type.model_dump(mode="json", exclude={"steps", "limits"}) if test.motor_type else {}
    stored = _flattened({"type": own} | test.settings)
    return {"Judged": utc(test.record.time), "Baseline, SHA-256": test.baseline_sha256, **dict(stored)}


def _flattened(table: Mapping[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, JsonValue]]:
    for name, value in table.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {str(place): each for place, each in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value not in (None, []):
            yield prefix + name, value
