"""Chooses the service's source of signal, and the settings that go with it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bearingwatch.acquisition.settings import NidaqSettings, SerialSpeed
from bearingwatch.acquisition.source import Source
from bearingwatch.bench.commands.simulator import Controls
from bearingwatch.bench.motor_types import MotorTypes
from bearingwatch.core.errors import UserError
from bearingwatch.core.results import SourceKind
from bearingwatch.detectors.detector import AnalysisContext
from bearingwatch.detectors.networks.settings import DEMO_MODEL
from bearingwatch.outputs.view import ServiceView
from bearingwatch.service.results import TruthReader
from bearingwatch.service.workers import Worker
from bearingwatch.wiring.card import open_card, with_speed
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.options import RecordingOptions
from bearingwatch.wiring.pipelines import configured_context
from bearingwatch_simulator.settings import ReplaySettings, SyntheticSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Feed:
    """A source, with all that the service needs to know about it."""

    source: Source
    config: BenchConfig  # with what the source adds, such as a capture's own settings
    context: AnalysisContext  # the unit and the baseline that the configuration or a capture gives
    pace: float = 1.0  # seconds of signal in a second, if the source is paced
    controls: Controls | None = None
    read_truth: TruthReader | None = None
    recorded_source: SourceKind | None = None  # what made a replay's samples, if its first file says
    sequencer: Callable[[ServiceView, MotorTypes], Worker] | None = None  # runs a simulated line's tests


def configured_feed(config: BenchConfig) -> Feed:
    """What `[source]` names. A card that fails is never replaced by a simulator."""
    match settings := config.source:
        case NidaqSettings():
            return Feed(open_card(config), config, configured_context(config))
        case ReplaySettings():
            return replay_feed(settings.files, RecordingOptions(), config, settings.loop, settings.pace)
        case SyntheticSettings():
            return synthetic_feed(config, settings.scenario, settings.pace)
    raise UserError('the configuration has no [source]; give it a kind of "nidaq", "replay" or "synthetic"')


def fallback_feed(config: BenchConfig) -> Feed:
    """For `run` with no configuration at all."""
    from bearingwatch_simulator.fetch import fetched_files

    if files := fetched_files():
        log.info("There is no bench.toml here, so this is a replay of the %d fetched CWRU files.", len(files))
        return replay_feed(files, RecordingOptions(), config, loop=True, pace=1.0)
    log.info("There is no bench.toml here and no CWRU files are fetched, so this is the synthetic bench.")
    return synthetic_feed(config, None, 1.0)


def replay_feed(
    files: Sequence[Path], options: RecordingOptions, config: BenchConfig, loop: bool, pace: float
) -> Feed:
    from bearingwatch.wiring.recordings import as_recorded, open_all
    from bearingwatch_simulator.replay import ReplaySource

    recordings = open_all(files, options, config)
    replay = ReplaySource(recordings, loop, pace)
    source: Source = replay
    # A card's bench.toml may lend its settings to a replay, but its tachometer turns with another shaft.
    if isinstance(config.source, ReplaySettings) and isinstance(config.speed, SerialSpeed):
        source = with_speed(source, config.speed)
    config, context = as_recorded(config, configured_context(config), recordings[0])
    header = recordings[0].header
    return Feed(source, config, context, pace, None, replay.truth, header.info.source if header else None)


def synthetic_feed(config: BenchConfig, scenario: Path | None, pace: float) -> Feed:
    from bearingwatch.wiring.synthetic import synthetic_source
    from bearingwatch_simulator.synthetic import load_scenario

    if scenario is None:
        own = {"ca_cnn": DEMO_MODEL} | config.models.own
        config = config.model_copy(update={"models": config.models.model_copy(update={"own": own})})
    loaded = load_scenario(scenario)
    machine = config.machine.model_copy(
        update={"pole_pairs": config.machine.pole_pairs or loaded.motor.pole_pairs}
    )
    config, bench = config.model_copy(update={"machine": machine}), synthetic_source(config, loaded, pace)
    source = with_speed(bench, config.speed)
    return Feed(source, config, configured_context(config), pace, bench, lambda _: bench.truth())
