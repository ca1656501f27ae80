"""The symmetrical components and the distortion of a motor's phase currents, at any speed or ramp."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.currents import Currents
from bearingwatch.core.stream import Block, Signal
from bearingwatch.dsp.current_phase import find_fundamental
from bearingwatch.dsp.current_tracker import HIGHEST_HZ, HUM_A, HUM_HZ
from bearingwatch.dsp.shaft import knots_of

TOP_HARMONIC = 13  # dead time and the magnets' shape give the 5th, 7th, 11th and 13th
SAMPLES_PER_CYCLE = 64  # the mean over so short a step takes 7% off the top harmonic, which is put back
LEAST_CYCLES = 6  # fewer let the offset and a change of load leak into the negative sequence
LEAST_SNR = 200.0  # in amplitude: noise then moves the unbalance by a third of a percent
# Of the fundamental's RMS. Its mean is far smaller when the torque changes sign within the window.
LEAST_STEADINESS = 0.5
DEAD_SHARE = 0.1  # of the strongest phase: no winding fault short of an open phase leaves so little
# A star or a delta has no path for zero-sequence current. Sensors that differ by 3 dB give this much.
LARGEST_MISMATCH = 0.12
REVERSED_GAIN = 4.0  # turning one of two sensors round must shrink the unbalance so many times to blame it
_THIRD_TURNS = np.exp(2j * np.pi / 3 * np.outer(np.arange(3), np.arange(3)))

Phasors = NDArray[np.complex128]


@dataclass(frozen=True)
class _Harmonics:
    """The lines of each phase that are locked to the electrical angle."""

    frequency_hz: float
    phasors: Phasors  # (phases, harmonics from 1), as RMS
    is_clear: bool  # of noise, so that ratios of a percent mean something


def measure_currents(window: Block) -> Currents | None:
    """None when the stream has no phase current."""
    info = window.info
    phases = {row: each.name for row, each in enumerate(info.auxiliaries, len(info.channels)) if each.phase}
    if not phases:
        return None
    signals = window.samples[list(phases)]
    broken = ~np.isfinite(signals.sum(axis=1))
    signals[broken] = 0
    currents = _measure(window, signals, list(phases.values()))
    if broken.any():
        names = " and ".join(compress(phases.values(), broken))
        currents.problem = f"The samples of {names} are not numbers: check the sensor and its scale."
    return currents


def _measure(window: Block, signals: Signal, names: Sequence[str]) -> Currents:
    harmonics = _harmonics(window, signals)
    if harmonics is None:
        return Currents()
    fundamentals = harmonics.phasors[:, 0]
    sizes = np.abs(fundamentals)
    working = sizes > DEAD_SHARE * sizes.max()
    currents = Currents(
        frequency_hz=round(harmonics.frequency_hz, 3), fundamental_a=float(f"{sizes[working].mean():.4g}")
    )
    if not harmonics.is_clear:
        return currents
    if harmonics.phasors.shape[1] > 1:
        distortion = np.linalg.norm(harmonics.phasors[working, 1:]) / np.linalg.norm(sizes[working])
        currents.distortion_percent = _percent(float(distortion))
    if len(names) > 1:
        unbalance, mismatch, currents.problem = _balance(fundamentals, working, names)
        currents.unbalance_percent, currents.sensor_mismatch_percent = _percent(unbalance), _percent(mismatch)
    at_mains = any(abs(harmonics.frequency_hz / hz - 1) < 0.01 for hz in HUM_HZ)
    is_no_field = currents.problem or (currents.unbalance_percent or 0) > 50
    # With the drive off, idle sensors still pick up the mains, but as no rotating field.
    return Currents() if at_mains and is_no_field and sizes.max() < HUM_A else currents


def _balance(
    phasors: Phasors, working: NDArray[np.bool_], names: Sequence[str]
) -> tuple[float | None, float | None, str | None]:
    """The unbalance and the sensors' mismatch as shares, and what is wrong with a sensor."""
    dead = " and ".join(name for name, works in zip(names, working, strict=True) if not works)
    if len(phasors) == 3:
        unbalance, mismatch = _sequence_ratios(phasors)
        if mismatch < LARGEST_MISMATCH:  # even with no current in one phase: that phase is open
            return unbalance, mismatch, None
        if not dead:
            advice = "check that each sensor has the same scale and faces the motor"
            return None, mismatch, f"The three phase currents do not add up to zero: {advice}."
    pair = phasors[working]
    if len(pair) < 2:
        return None, None, f"No current shows on {dead}: check the sensor, and then that the phase is closed."
    unbalance = _unbalance_of_two(pair[0], pair[1])
    if dead:
        return (
            unbalance,
            None,
            f"No current shows on {dead}, though that phase carries one: check its sensor.",
        )
    if REVERSED_GAIN * _unbalance_of_two(pair[0], -pair[1]) < unbalance:
        return None, None, f"The sensors of {names[0]} and {names[1]} face opposite ways: turn one round."
    return unbalance, None, None


def _sequence_ratios(phasors: Phasors) -> tuple[float, float]:
    """Negative and zero sequence, each over the positive one."""
    zero, *rotating = np.abs(_THIRD_TURNS @ phasors).tolist()
    # The stronger field is the one that turns the rotor, whatever the phase order and the direction.
    positive = max(*rotating, 1e-6 * zero)
    return min(rotating) / positive, zero / positive


def _unbalance_of_two(first: complex, second: complex) -> float:
    return _sequence_ratios(np.array([first, second, -first - second]))[0]


def _harmonics(window: Block, currents: Signal) -> _Harmonics | None:
    """None unless the strongest phase shows the electrical angle through the whole window."""
    rate_hz = window.info.sample_rate_hz
    currents -= currents.mean(axis=1, keepdims=True)
    seconds = (knots_of(window) - window.start) / rate_hz
    # An open input may be the loudest, with nothing but noise.
    for row in np.argsort(-np.vecdot(currents, currents)):
        if fundamental := find_fundamental(currents[row], rate_hz, HIGHEST_HZ):
            break
    else:
        return None
    if (cycles := fundamental.cycles(seconds)) is None or (count := cycles[-1] - cycles[0]) < LEAST_CYCLES:
        return None
    fastest_hz = np.diff(cycles).max() / seconds[1]
    step = max(int(rate_hz / (SAMPLES_PER_CYCLE * fastest_hz)), 1)
    means = currents[:, : currents.shape[1] // step * step].reshape(len(currents), -1, step)
    means = means @ np.full(step, 1 / step, np.float32)
    turned = np.interp((np.arange(means.shape[1]) * step + (step - 1) / 2) / rate_hz, seconds, cycles)
    # A Hann window in angle, not in time, keeps each line apart from the others on a ramp too.
    weights = np.sin((np.pi * (turned - cycles[0]) / count).astype(np.float32)) ** 2
    weights *= np.gradient(turned).astype(np.float32)
    means *= weights * (math.sqrt(2) / weights.sum())

    orders = np.arange(1, min(TOP_HARMONIC, max(int(0.45 * rate_hz / fastest_hz), 1)) + 1)
    angles = np.outer((2 * np.pi * orders).astype(np.float32), (turned - np.floor(turned)).astype(np.float32))
    phasors = (means @ np.cos(angles).T - 1j * (means @ np.sin(angles).T)).astype(complex)
    frequency_hz = float(count / seconds[-1])
    phasors /= np.sinc(orders * frequency_hz * step / rate_hz) / np.sinc(orders * frequency_hz / rate_hz)
    peak = math.sqrt(2) * abs(phasors[row, 0])
    if peak < LEAST_STEADINESS * fundamental.amplitude:
        return None
    noise = math.sqrt(1.5 * fundamental.noise_density / seconds[-1])  # a Hann window is 1.5 bins wide
    return _Harmonics(frequency_hz, phasors, peak > LEAST_SNR * noise)


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)
