"""Checks the driver, the card and every sensor by acquiring for a few seconds, as the service would."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from threading import Event

import numpy as np

from bearingwatch.acquisition.driver import (
    CardFault,
    device_name,
    find_devices,
    list_devices,
    optional,
    require_driver,
)
from bearingwatch.acquisition.settings import CounterSpeed, FixedSpeed, NidaqSettings, SerialSpeed
from bearingwatch.commissioning.checks import Check
from bearingwatch.commissioning.sensors import check_auxiliaries, check_sensors, check_speed
from bearingwatch.commissioning.trip import check_trip_settings
from bearingwatch.core.errors import UserError
from bearingwatch.core.stream import Block, Gap
from bearingwatch.dsp.checks import CARD_FLAGS
from bearingwatch.dsp.speed import SpeedTracker
from bearingwatch.dsp.windows import Windower
from bearingwatch.wiring.card import Card, driver_for, layout_of, open_card
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.service_parts import check_trip
from bearingwatch.wiring.sources import configured_feed

LEAST_RATE_HZ = 20_000  # bearings ring at up to 10 kHz


def check_hardware(config: BenchConfig, seconds: int) -> Iterator[Check]:
    if isinstance(config.speed, SerialSpeed):
        yield _check_meter(config.speed)
    elif config.speed is None and isinstance(config.source, NidaqSettings):
        yield Check("warn", "speed", "no sensor, so no damaged part can be named", "Add a [speed] table.")
    if not isinstance(config.source, NidaqSettings):
        yield _check_other_source(config)
    elif not ((yield from _check_devices(config)) and (yield from _check_acquisition(config, seconds))):
        yield Check("skip", "sensors", "they cannot be checked until the card works")


def _check_other_source(config: BenchConfig) -> Check:
    try:
        feed = configured_feed(config)
        check_trip(config.trip, feed.source.info)
    except UserError as error:
        advice = "Correct it, or let `bearingwatch init --force` write a whole configuration."
        return Check("FAIL", "source", str(error), advice, misconfigured=True)
    fact = f"{feed.source.info.source}, so no card or sensor is checked"
    return Check("warn", "source", fact, 'To watch a real bench, set kind = "nidaq" in [source].')


def _check_devices(config: BenchConfig) -> Generator[Check, None, bool]:
    layout = layout_of(config)
    try:
        with driver_for(config):
            system = require_driver()
            version, devices = optional(lambda: ".".join(map(str, system.driver_version))), find_devices()
    except UserError as error:
        fact, _, advice = str(error).partition(". ")
        yield Check("FAIL", "driver", fact, advice or "Correct [source.fake].", misconfigured=True)
        return False
    if layout.card.fake:
        advice = "Delete [source.fake] to use a real card."
        yield Check("warn", "driver", "the fake card; results are labelled synthetic", advice)
    else:
        yield Check("ok", "driver", f"NI-DAQmx {version or 'of unknown version'}")
    found = {each.name.casefold(): each for each in devices}
    counter = [config.speed.input] if isinstance(config.speed, CounterSpeed) else []
    for name in dict.fromkeys(map(device_name, layout.inputs + counter)):
        if (device := found.get(name.casefold())) is None:
            advice = "Check its power and cable, and its name in NI MAX."
            yield Check("FAIL", f"device {name}", f"not found. {list_devices(devices)}", advice)
        elif device.simulated and not layout.card.fake:
            fact = f"{device.product}, simulated by NI MAX; results are labelled synthetic"
            yield Check("warn", f"device {name}", fact, "Name a physical device to watch a real bench.")
        else:
            yield Check("ok", f"device {name}", device.product)
    return all(device_name(each).casefold() in found for each in layout.inputs)


def _check_acquisition(config: BenchConfig, seconds: int) -> Generator[Check, None, bool]:
    try:
        card = open_card(config)
        windows = _acquire(card, seconds)
    except UserError as error:
        advice = "Change the configuration to what the card offers."
        yield Check("FAIL", "card", str(error), advice, misconfigured=True)
        return False
    except CardFault as error:
        advice = "Close whatever else uses it (a running service, an NI MAX test panel), and check its cable."
        yield Check("FAIL", "card", str(error), advice)
        return False
    info, wanted_hz = windows[0].info, layout_of(config).card.sample_rate
    fact = f"{info.sample_rate_hz:,.6g} Hz"
    if wanted_hz and abs(info.sample_rate_hz / wanted_hz - 1) > 1e-6:
        fact += f", which is what the card makes of {wanted_hz:,.6g} Hz; the analysis uses the real rate"
    if info.sample_rate_hz < LEAST_RATE_HZ:
        yield Check("warn", "real rate", fact, "Early damage shows at up to 10 kHz: raise sample_rate.")
    else:
        yield Check("ok", "real rate", fact)
    yield _check_flags(card, config)
    tracker = SpeedTracker(info, config.machine.pole_pairs)
    shafts = [tracker.push(window, window.vibration.std(axis=1).tolist()) for window in windows]
    yield from check_sensors(
        windows, turning=shafts[-1].state == "running" and info.speed_sensor != "nominal"
    )
    yield from check_auxiliaries(windows, config.auxiliaries)
    # A serial meter has had its own check, unless it now disagrees with a phase current.
    if config.speed and (shafts[-1].problem or not isinstance(config.speed, SerialSpeed)):
        yield check_speed(windows, shafts, config.speed)
    yield from check_trip_settings(card, config)
    return True


def _check_flags(card: Card, config: BenchConfig) -> Check:
    working = [each for each in CARD_FLAGS if each in card.detectable]
    fact = f"the card reports {', '.join(working) or 'none'}"
    if "open" in working and "short" not in working:
        fact += " (short needs IEPE on at every input, so a tach or auxiliary on this module hides it)"
    if missing := [each for each in ("open", "short") if each not in working]:
        fact += f"; a sensor that is {' or '.join(missing)} shows only as `flat`, while the shaft turns"
        if config.speed is None or isinstance(config.speed, FixedSpeed):
            return Check(
                "warn", "fault flags", fact, "Add a speed sensor, so that a dead sensor raises an alarm."
            )
    return Check("ok", "fault flags", fact)


def _acquire(card: Card, seconds: int) -> list[Block]:
    windows: list[Block] = []
    windower = None
    with closing(card.stream(Event())) as items:
        while len(windows) < seconds:
            item = next(items)
            if not isinstance(item, Gap):
                windower = windower or Windower(item)
                windows += windower.push(item)
            elif item.fault:
                raise CardFault(item.reason)
    return windows


def _check_meter(settings: SerialSpeed) -> Check:
    from bearingwatch.acquisition.serial_tachometer import SerialTachometer

    with closing(SerialTachometer(settings)) as meter:
        while not (readings := meter.take()):  # it always answers within `stale_after_s`
            time.sleep(0.05)
        problem = meter.problem
    values = [rpm for _, rpm in readings if rpm is not None]
    if not values:
        keys = "device_id, address and table" if settings.protocol == "modbus" else "request and pattern"
        advice = f"Check the cable, that you may open the port, and port, baud_rate, parity, {keys}."
        return Check("FAIL", "speed", str(problem), advice)
    fact = f"{np.median(values):,.1f} rpm from {settings.port}"
    if not any(values):
        return Check("warn", "speed", fact, "Turn the shaft, and run doctor again.")
    return Check("ok", "speed", f"{fact}; if the meter's display differs, set scale")
