"""The overall levels that each result publishes."""

from bearingwatch.core.machine import MachineClass
from bearingwatch.core.results import Levels
from bearingwatch.core.stream import Floats
from bearingwatch.detectors.features import ChannelFeatures, GroupFeatures
from bearingwatch.detectors.levels.zones import velocity_zone
from bearingwatch.dsp.levels import band_levels_db, finite, tone_velocity_mm_s, velocity_rms_mm_s

DEAD_SENSOR = {"open", "short", "flat", "nan"}


def measure_levels(
    features: ChannelFeatures, machine_class: MachineClass | None, speed_ratio: float
) -> Levels:
    """`speed_ratio` is the true speed over the one that was given. A dead sensor has no levels, not 0 g."""
    common, index = features.common, features.index
    check, channel = common.checks[index], common.window.info.channels[index]
    if DEAD_SENSOR.intersection(check.problems):
        return Levels()
    rms, peak = finite(common.moments.rms[index]), finite(common.moments.peaks[index])
    velocity = zone = None
    tones: list[float | None] = [None, None]
    if not (check.unusable or common.spans_units):
        velocity = finite(features.group.shared(_velocities_mm_s)[features.row])
        if machine_class and velocity is not None and channel.units_known:
            zone = velocity_zone(velocity, machine_class)
        if common.cells:
            slowest_hz, fastest_hz = [hz * speed_ratio * channel.speed_ratio for hz in common.cells.speeds_hz]
            tones = [
                finite(
                    tone_velocity_mm_s(features.group.spectrum, features.row, n * slowest_hz, n * fastest_hz)
                )
                for n in (1, 2)
            ]
    return Levels(
        rms_g=rms,
        peak_g=peak,
        crest_factor=peak / rms if peak and rms else None,
        kurtosis=finite(common.moments.kurtosis[index]),
        velocity_rms_mm_s=velocity,
        velocity_zone=zone,
        shaft_1x_mm_s=tones[0],
        shaft_2x_mm_s=tones[1],
    )


def group_band_levels_db(group: GroupFeatures) -> Floats:
    return band_levels_db(group.spectrum)


def _velocities_mm_s(group: GroupFeatures) -> Floats:
    return velocity_rms_mm_s(group.spectrum)
