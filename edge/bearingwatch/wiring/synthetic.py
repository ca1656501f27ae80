"""The synthetic bench as a source, with the limits that the configuration sets on its signals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from bearingwatch.core.errors import UserError
from bearingwatch.core.limits import Limits
from bearingwatch.core.stream import Auxiliary, Channel, StreamInfo
from bearingwatch.wiring.config import BenchConfig
from bearingwatch_simulator.synthetic import Scenario, SyntheticSource

T = TypeVar("T", Channel, Auxiliary)


def synthetic_source(config: BenchConfig, scenario: Scenario, pace: float) -> SyntheticSource:
    """Its signals and bearings are the scenario's."""
    return SyntheticSource(scenario, pace, partial(_with_limits, config))


def _with_limits(config: BenchConfig, info: StreamInfo) -> StreamInfo:
    of_channels = {
        each.name: {"rms_limits_g": each.rms_limits(), "velocity_limits_mm_s": each.velocity_limits()}
        for each in config.channels
    }
    of_auxiliaries = {each.name: {"limits": each.auxiliary().limits} for each in config.auxiliaries}
    return replace(
        info,
        channels=_limited(info.channels, of_channels),
        auxiliaries=_limited(info.auxiliaries, of_auxiliaries),
    )


def _limited(signals: Sequence[T], limits: Mapping[str, Mapping[str, Limits | None]]) -> tuple[T, ...]:
    names = [each.name for each in signals]
    if strays := [name for name, each in limits.items() if any(each.values()) and name not in names]:
        raise UserError(
            f"{', '.join(strays)} has limits, but the synthetic bench has no such signal, so they could not "
            f"be checked. It has {', '.join(names) or 'none of that kind'}"
        )
    changes: list[Mapping[str, Any]] = [limits.get(name, {}) for name in names]
    return tuple(replace(each, **own) for each, own in zip(signals, changes, strict=True))
