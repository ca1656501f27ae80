"""The second step for each window: a group of channels, through the networks and every detector.

Groups share no state, so they may be analysed in any order or at the same time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from bearingwatch.core.findings import Assessment
from bearingwatch.core.results import ModelOutput
from bearingwatch.core.stream import Block, Signal, StreamInfo
from bearingwatch.detectors.detector import Detector, DetectorFactory, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures, GroupFeatures, WindowFeatures
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.detectors.networks.stage import Model, ModelStage
from bearingwatch.dsp.spectrum import transform
from bearingwatch.pipeline.timing import Timer

RESTING = ModelOutput(label=None, probabilities={}, applicable=False)


@dataclass(frozen=True)
class ExaminedChannel:
    """One channel's window, before it is compared with the other channels."""

    assessments: tuple[Assessment, ...]  # by detector
    models: dict[str, ModelOutput]
    magnitudes: Signal


class ChannelGroup:
    """Analyses neighbouring channels of one unit, through one unbroken stretch of signal."""

    def __init__(
        self,
        info: StreamInfo,
        channels: range,
        detectors: Sequence[DetectorFactory],
        models: Sequence[Model],
        history: UnitHistory,
        timer: Timer,
        pole_pairs: int | None = None,
    ) -> None:
        self._channels, self._rows = channels, slice(channels.start, channels.stop)
        self._models, self._timer = models, timer
        self._own_info = StreamInfo(info.source, info.sample_rate_hz, info.channels[self._rows])
        watched = [
            WatchedChannel(info, index, history.channels.get(info.channels[index].name, {}), pole_pairs)
            for index in channels
        ]
        # One list for each kind, with a detector for each channel.
        self._detectors = [[make(each) for each in watched] for make in detectors]
        self._needed = [model for model in models if model.own]
        self._networks, self._resting = ModelStage(models, self._own_info), False

    @property
    def detector_types(self) -> list[type[Detector]]:
        return [type(each[0]) for each in self._detectors]

    def history(self) -> dict[str, dict[str, JsonValue]]:
        return {
            channel.name: {
                name: kept for kind in self._detectors for name, kept in kind[row].history().items()
            }
            for row, channel in enumerate(self._own_info.channels)
        }

    def analyse(self, common: WindowFeatures) -> list[ExaminedChannel]:
        window, baseline = common.window, common.context.baseline
        signals, means = window.vibration[self._rows], common.moments.means[self._rows]
        unusable = np.array(
            [[bool(check.unusable) or common.spans_units] for check in common.checks[self._rows]]
        )
        if unusable.any():
            signals, means = np.where(unusable, 0, signals), np.where(unusable, 0, means)
        with self._timer("envelope"):
            spectrum = transform(signals, window.info.sample_rate_hz, means)
        group = GroupFeatures(common, self._channels, signals, spectrum)
        with self._timer("models"):
            outputs = self._run_networks(group)
        references = [
            baseline.reference(window.info, index, common.point, common.context.motor_id)
            if baseline
            else None
            for index in self._channels
        ]
        skipped = [common.unusable(index) for index in self._channels]
        assessments: list[tuple[Assessment, ...]] = [()] * len(signals)
        for detectors in self._detectors:
            with self._timer(detectors[0].stage):
                for row, (index, detector) in enumerate(zip(self._channels, detectors, strict=True)):
                    features = ChannelFeatures(
                        common, group, index, row, references[row], outputs[row], assessments[row]
                    )
                    assessments[row] += (
                        detector.skip(features) if skipped[row] else detector.examine(features),
                    )
        return [
            ExaminedChannel(*each) for each in zip(assessments, outputs, spectrum.magnitudes, strict=True)
        ]

    def drain_networks(self, last: WindowFeatures, empty: Block) -> list[dict[str, ModelOutput]]:
        """What the networks say of the samples that they still hold when a stretch ends on a whole window."""
        if self._resting or not self._models:
            return []
        return self._networks.push(self._own_window(empty, empty.vibration[self._rows]), last.shaft, True)

    def _run_networks(self, group: GroupFeatures) -> list[dict[str, ModelOutput]]:
        common = group.common
        if common.context.models_rest != self._resting:
            self._resting = common.context.models_rest
            self._networks = ModelStage(self._needed if self._resting else self._models, self._own_info)
        window = self._own_window(common.window, group.signals)
        outputs = self._networks.push(window, common.shaft, common.is_last, group.spectrum)
        return [{model.name: each.get(model.name, RESTING) for model in self._models} for each in outputs]

    def _own_window(self, window: Block, signals: Signal) -> Block:
        return replace(window, info=self._own_info, samples=signals)
