"""Takes one recording through the pipeline, and makes a report of several."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearingwatch.core.errors import UserError
from bearingwatch.core.results import FileResult
from bearingwatch.core.stream import Block, Gap
from bearingwatch.detectors.features import AnalysisContext
from bearingwatch.detectors.networks.stage import Model
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.summary import Summary
from bearingwatch.recordings.recording import Recording
from bearingwatch.reports.trend import PlotPoint, Trend
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.options import RecordingOptions
from bearingwatch.wiring.pipelines import build_pipeline, configured_context
from bearingwatch.wiring.recordings import as_recorded

if TYPE_CHECKING:
    from bearingwatch.reports.files import ChannelReport

log = logging.getLogger(__name__)

SPEED_SENSORS = {
    "none": "unknown",
    "readings": "from recorded readings",
    "pulses": "from the tach",
    "current": "from a phase current",
}


class Examination:
    """One recording, analysed: a result for each channel. Its memory does not grow with the recording."""

    def __init__(
        self,
        recording: Recording,
        config: BenchConfig,
        models: Sequence[Model],
        progress: Callable[[float], None] = lambda _share: None,
        context: AnalysisContext | None = None,
        on_analysis: Callable[[Analysis], None] = lambda _analysis: None,
    ) -> None:
        """Give the configuration's `context` to read its baseline once for many recordings."""
        self._recording = recording
        self._config, context = as_recorded(config, context or configured_context(config), recording)
        made_by = recording.header.info.source if recording.header else None
        if baseline := context.baseline:
            if problem := baseline.problem(recording.info, made_by or "file"):
                log.warning("%s: %s", recording.path, problem)
            if not recording.header:
                # The file names no unit, so it is taken to be of the one whose baseline was given.
                context = replace(context, baseline=baseline.model_copy(update={"motor_id": None}))
        # A name that is not valid text could be neither printed nor written as JSON.
        self.summary = Summary(
            str(recording.path).encode(errors="replace").decode(), config.alarms.on_delay_s
        )
        self._start = math.inf
        self._trends = [Trend() for _ in recording.info.channels]
        pipeline = build_pipeline(self._config, models, context=context)
        for analysis in pipeline.run(self._items(progress)):
            self._start = min(self._start, analysis.window.time)
            self.summary.add(analysis)
            on_analysis(analysis)
            for trend, result in zip(self._trends, analysis.results, strict=True):
                trend.add(PlotPoint.of(result))
        self.history = pipeline.history()  # for the next snapshot of a series
        self.results = [
            each.model_copy(update={"recorded_source": made_by}) for each in self.summary.results()
        ]

    def _items(self, progress: Callable[[float], None]) -> Iterator[Block | Gap]:
        recording = self._recording
        length = (recording.duration_s or math.inf) * recording.info.sample_rate_hz
        gaps = 0
        for item in recording.blocks():
            yield item
            if isinstance(item, Block):
                progress(min(item.stop / length, 1.0))
            else:
                gaps += 1
        if gaps:
            log.warning("%s: breaks in time: %d. The signal is not joined across them.", recording.path, gaps)

    def channel_reports(self) -> list["ChannelReport"]:
        return [self.channel_report(n) for n in range(len(self.results))]

    def channel_report(self, channel: int) -> "ChannelReport":
        from bearingwatch.reports.figures import evidence_figures
        from bearingwatch.reports.files import ChannelReport

        when = datetime.fromtimestamp(self._start, UTC), self._recording.start_time is not None
        figures = evidence_figures(self.summary.evidence(channel), channel)
        return ChannelReport(
            self.results[channel], self._facts(channel), *when, figures, self._trends[channel].points
        )

    def _facts(self, channel: int) -> dict[str, str]:
        info, header, result = self._recording.info, self._recording.header, self.results[channel]
        orders, baseline = info.channels[channel].orders, self._config.diagnosis.baseline
        facts = {
            "Sample rate": f"{info.sample_rate_hz:,.6g} Hz",
            "Length": f"{result.duration_s:,.1f} s",
            "Units": "g" if result.units_known else "unknown",
            "Speed": SPEED_SENSORS.get(info.speed_sensor) or f"nominal, {info.nominal_rpm:g} rpm",
            "Orders: outer, inner, ball, cage": ", ".join(f"{n:.3f}" for n in orders.by_part().values())
            if orders
            else "unknown",
            "Pole pairs": str(self._config.machine.pole_pairs or "unknown"),
            "Baseline": baseline.name
            if baseline
            else "in the capture"
            if header and header.baseline
            else "none",
        }
        return facts | ({"Unit under test": result.motor_id} if result.motor_id else {})


def short_names(results: Sequence[FileResult]) -> dict[str, str]:
    """Each file's name, without the folders that all of them share."""
    parts = {each.file: Path(each.file).parts for each in results}
    levels = zip(*(each[:-1] for each in parts.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return {file: str(Path(*each[shared:])) for file, each in parts.items()}


def write_report(
    path: Path,
    findings: Sequence["ChannelReport"],
    problems: Sequence[str],
    options: RecordingOptions,
    config: BenchConfig,
    models: Sequence[Model],
    kept: int = 0,
) -> None:
    from bearingwatch.reports.files import files_report

    names, settings = (
        short_names([each.result for each in findings]),
        report_settings(options, config, models),
    )
    save_report(path, files_report(findings, names, problems, settings, kept))


def report_settings(
    options: RecordingOptions, config: BenchConfig, models: Sequence[Model]
) -> dict[str, Any]:
    settings: dict[str, Any] = {"Bench": config.bench}
    for name, value in asdict(options).items():
        if value is not None:
            settings[f"--{name.replace('_', '-')}"] = ", ".join(value) if isinstance(value, list) else value
    for table in ("machine", "diagnosis"):
        values = getattr(config, table).model_dump(mode="json", exclude_none=True)
        settings |= {f"{table}.{key}": value for key, value in values.items()}
    for model in models:
        settings[f"Model {model.name}"] = (
            f"{model.path.name}, SHA-256 {sha256(model.path.read_bytes()).hexdigest()}"
        )
    return settings


def save_report(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
