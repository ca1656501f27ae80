"""Wear in a report: a table of how it stands, and a figure of its growth."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

from bearingwatch.core.severity import Severity
from bearingwatch.core.wear import WEAR_STAGES, Wear, WearStage, hours_in_words
from bearingwatch.reports.evidence import number
from bearingwatch.reports.figures import CHANNEL_COLOURS, VERMILION, axis, figure
from bearingwatch.reports.page import Page
from bearingwatch.reports.trend import PlotPoint

_SEVERITIES: dict[WearStage, Severity] = {"steady": "ok", "growing": "warning", "severe": "danger"}


def show_wear(
    page: Page,
    wears: Mapping[str, Wear],
    channels: Mapping[str, Sequence[PlotPoint]],
    places: Mapping[str, Sequence[object]],
    x_title: str,
    onset_of: Callable[[Wear], object],
) -> None:
    """Each channel's latest wear, then the growth of `channels` with the limit and onset of the most worn.

    `places` are the points' x, and `onset_of` gives the onset's.
    """
    if not wears:
        return
    page.heading("Wear")
    rows = [{"Channel": name, **_row(wear)} for name, wear in wears.items()]
    severities = [_severity(each) for each in wears.values()]
    page.table(list(rows[0]), [list(row.values()) for row in rows], severities)
    traces = [
        {
            "x": places[channel],
            "y": [each.growth_db for each in points],
            "name": escape(channel, False),  # plotly reads HTML tags in its labels
            "mode": "lines",
            "line": {"color": CHANNEL_COLOURS[n % len(CHANNEL_COLOURS)], "width": 1.5},
        }
        for n, (channel, points) in enumerate(channels.items())
    ]
    most = max(wears.values(), key=lambda each: (WEAR_STAGES.index(each.stage), each.growth_db))
    limit = {"xref": "paper", "x0": 0, "x1": 1, "y0": most.limit_db, "y1": most.limit_db}
    shapes = [_line(limit, VERMILION, text=" Limit", textposition="start", yanchor="top")]
    if (onset := onset_of(most)) is not None:
        at = {"yref": "paper", "y0": 0, "y1": 1, "x0": onset, "x1": onset}
        label = {"textposition": "end", "textangle": 0, "xanchor": "right", "yanchor": "top"}
        shapes.append(_line(at, "#444", text="Onset ", **label))
    axes = {"xaxis": axis(x_title), "yaxis": axis("Growth, dB", rangemode="tozero")}
    growth = figure(traces, 340, showlegend=True, shapes=shapes, **axes)
    page.figures({"Growth over the unit's best level": growth})


def _line(place: Mapping[str, object], colour: str, **label: object) -> dict[str, Any]:
    return {"type": "line", **place, "line": {"color": colour, "width": 1.5, "dash": "dash"}, "label": label}


def _severity(wear: Wear) -> Severity:
    return "unknown" if wear.stale and wear.stage == "steady" else _SEVERITIES[wear.stage]


def _row(wear: Wear) -> dict[str, object]:
    return {
        "Wear": f"Unknown, was {wear.stage}" if wear.stale else wear.stage.capitalize(),
        "Growth, dB": number(wear.growth_db, ".1f"),
        "Limit, dB": number(wear.limit_db, ".0f"),
        "Rate, dB/h": number(wear.rate_db_per_hour),
        "Onset after": None if wear.onset_hours is None else hours_in_words(wear.onset_hours),
        "Limit in": wear.hours_to_limit and " to ".join(map(hours_in_words, wear.hours_to_limit)),
        "Has run": None if wear.running_hours is None else hours_in_words(wear.running_hours),
        "Revolutions": number(wear.revolutions, ",.0f"),
    }
