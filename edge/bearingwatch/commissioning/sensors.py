"""Judges a few seconds of each sensor's signal."""

from collections.abc import Iterator, Sequence

import numpy as np

from bearingwatch.acquisition.settings import (
    AnalogSpeed,
    AuxiliarySettings,
    CurrentSpeed,
    FixedSpeed,
    SpeedSettings,
)
from bearingwatch.commissioning.checks import Check
from bearingwatch.core.problems import WIDEN_THE_RANGE
from bearingwatch.core.stream import Block, Signal
from bearingwatch.dsp.checks import CONVERTER_NOISE, check_signals
from bearingwatch.dsp.shaft import Shaft
from bearingwatch.dsp.speed import TACH_FAILED
from bearingwatch.dsp.tach import PulseDetector

HEADROOM = 0.5  # of the range: damage doubles the peaks at the least
HUM_SHARE = 0.5  # of the power
GOOD_QUALITY = 0.95


def check_sensors(windows: Sequence[Block], turning: bool) -> Iterator[Check]:
    info, by_window = windows[0].info, [check_signals(window) for window in windows]
    for index, channel in enumerate(info.channels):
        signals = [each[index].with_shaft_turning() if turning else each[index] for each in by_window]
        check = max(
            signals,
            key=lambda each: (bool(each.problems and each.unusable), bool(each.problems), each.silent),
        )
        subject, signal = f"sensor {channel.name}", _row(windows, index)
        if check.problems and check.unusable:
            advice = (
                "Raise range_g if the card allows, or use a less sensitive sensor."
                if "overload" in check.problems
                else "Check that it is on this input, then swap its cable and the sensor with good ones."
            )
            yield Check(
                "FAIL",
                subject,
                check.unusable.partition(": check")[0].removesuffix(f" {WIDEN_THE_RANGE}"),
                advice,
            )
            continue
        peak_g, share = float(np.abs(signal).max()), 0.0
        floor, hum = _floor_and_hum(signal, info.sample_rate_hz)
        fact = f"{signal.std():.3g} g RMS, noise floor {1e6 * floor:,.0f} ug/rtHz, peak {peak_g:.3g} g"
        if channel.full_scale_g:
            share = peak_g / channel.full_scale_g
            fact += f" ({share:.1%} of the {channel.full_scale_g:.3g} g range)"
        if check.problems or share > HEADROOM:
            advice = "Damage would clip: raise range_g if the card allows, or use a less sensitive sensor."
            yield Check("warn", subject, fact + (", clipped" if check.problems else ""), advice)
        elif 0 < (silent := sum(each.silent for each in signals)) < len(signals):
            advice = "Unless the machine started or stopped meanwhile, check the cable and its connectors."
            fact += f", but only the card's own noise in {silent} of {len(signals)} seconds"
            yield Check("warn", subject, fact, advice)
        elif check.silent:
            advice = "Run doctor again while the shaft turns, to tell a quiet sensor from a dead one."
            yield Check("warn", subject, f"{fact}, which is only the card's own noise", advice)
        elif hum > HUM_SHARE:
            advice = (
                "Unless the shaft turns at mains frequency, this is a ground loop: isolate the sensor's base."
            )
            yield Check(
                "warn", subject, f"{fact}, {hum:.0%} of it at mains frequency or its harmonics", advice
            )
        elif channel.orders is None:
            advice = "Give this channel its bearing, geometry or orders, so that a damaged part can be named."
            yield Check("warn", subject, f"{fact}; no bearing is configured", advice)
        else:
            yield Check("ok", subject, fact)
        if channel.orders and channel.orders.estimate:
            yield Check("ok", f"bearing {channel.name}", channel.orders.estimate.describe())


def check_auxiliaries(windows: Sequence[Block], settings: Sequence[AuxiliarySettings]) -> Iterator[Check]:
    for row, each in enumerate(settings, len(windows[0].info.channels)):
        values = _row(windows, row)
        level = f"{values.std():.4g} {each.unit} RMS" if each.phase else f"{values.mean():.4g} {each.unit}"
        fact = f"{level}, from {values.min():.4g} to {values.max():.4g}"
        subject, full_scale = f"auxiliary {each.name}", each.range_v * abs(each.scale)
        empty = sum(window.samples[row].std() < CONVERTER_NOISE * full_scale for window in windows)
        if not np.abs(values - each.offset).max() < 0.99 * full_scale:
            yield Check("warn", subject, fact, "It reaches range_v: raise that, or divide the voltage down.")
        elif each.phase and empty:
            fact += f"; no current, only the card's own noise, in {empty} of {len(windows)} seconds"
            yield Check("warn", subject, fact, "Check the clamp, or run doctor again under load.")
        else:
            yield Check("ok", subject, fact)


def check_speed(windows: Sequence[Block], shafts: Sequence[Shaft], settings: SpeedSettings) -> Check:
    if isinstance(settings, FixedSpeed):
        return Check("ok", "speed", f"fixed at {settings.rpm:,g} rpm; the shaft must stay within 2% of it")
    shaft, volts = shafts[-1], ""
    if shaft.problem:
        fact, _, advice = shaft.problem.rpartition(": ")
        return Check("FAIL", "speed", fact, advice[0].upper() + advice[1:])
    # The first window may end before the sensor's first reading.
    missed = sum(each.state in ("lost", "stale") or each.problem == TACH_FAILED for each in shafts[1:])
    if missed and shaft.state == "running":
        fact = f"the speed comes and goes: the sensor gave none in {missed} of {len(shafts) - 1} seconds"
        advice = "Check the sensor and its cable, then run doctor again while the shaft turns steadily."
        return Check("warn", "speed", f"{fact} after the first", advice)
    if isinstance(settings, CurrentSpeed):
        return _check_current_speed(shaft)
    if isinstance(settings, AnalogSpeed):
        tach, detector = (
            _row(windows, -1),
            PulseDetector(windows[0].info.sample_rate_hz, settings.pulses_per_rev),
        )
        pulses = len(detector.push(tach, 0))
        levels = detector.levels
        volts = (
            f"; {pulses} pulses from {levels.rest:.2f} V to {levels.top:.2f} V"
            if levels and pulses
            else f"; the input stays near {np.median(tach):.2f} V"
        )
    aim = "Check the sensor's power, aim and distance, the tape, and a pull-up for an open-collector output."
    if shaft.state == "stale":
        return Check("FAIL", "speed", "the counter does not answer", "Check its device, and that it is free.")
    if shaft.state == "lost":
        return Check("FAIL", "speed", f"the machine vibrates, but no regular pulses come{volts}", aim)
    if shaft.state != "running":
        fact = (
            "no pulses, and the shaft seems to stand"
            if shaft.state == "stopped"
            else "the pulses come and go"
        )
        return Check("warn", "speed", fact + volts, "Run doctor again while the shaft turns steadily.")
    fact = f"{shaft.rpm:,.1f} rpm with pulses_per_rev = {getattr(settings, 'pulses_per_rev', 1)}{volts}"
    qualities = [each.quality for each in shafts if each.quality is not None]
    if qualities and np.mean(qualities) < GOOD_QUALITY:
        advice = f"{aim} Cover shiny spots, and keep its cable away from the motor's."
        return Check("warn", "speed", f"{fact}, only {np.mean(qualities):.0%} of them good", advice)
    return Check("ok", "speed", fact)


def _check_current_speed(shaft: Shaft) -> Check:
    if shaft.state == "running":
        fact = f"{shaft.rpm:,.1f} rpm from the phase current; if the drive shows another, correct pole_pairs"
        return Check("ok", "speed", fact)
    fact = "the shaft seems to stand" if shaft.state == "stopped" else "the current is too small or unsteady"
    return Check("warn", "speed", fact, "Run doctor again while the shaft turns steadily, under some load.")


def _row(windows: Sequence[Block], row: int) -> Signal:
    return np.concatenate([window.samples[row] for window in windows])


def _floor_and_hum(signal: Signal, rate_hz: float) -> tuple[float, float]:
    """The typical density below 10 kHz in g/√Hz, and the share of the power that lies in mains hum."""
    taper = np.hanning(len(signal))
    density = np.abs(np.fft.rfft((signal - signal.mean()) * taper)) ** 2 * 2 / (rate_hz * np.sum(taper**2))
    hz = np.fft.rfftfreq(len(signal), 1 / rate_hz)
    floor = np.median(density[hz < min(10_000, 0.4 * rate_hz)]) / np.log(2)  # for noise, median = mean * ln 2
    hum = max(
        sum(density[np.abs(hz - harmonic * mains_hz) < 1].sum() for harmonic in (1, 2, 3))
        for mains_hz in (50, 60)
    )
    return float(np.sqrt(floor)), float(hum / density.sum())
