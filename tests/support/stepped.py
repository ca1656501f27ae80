"""The real service on a synthetic bench whose signal comes only when a test asks for it."""

import queue
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from bearingwatch.bench import commands
from bearingwatch.core.stream import Block, Gap
from bearingwatch_simulator.testing import wait_for
from tests.support.services import bench, running

SLOW_PACE = 0.001  # so that the time between two steps is not taken for a silent source


class SteppedBench:
    """Set `gain`, `clip_g`, `dead` (rows of the block) or the `motor`'s faults and speed, and then `play`."""

    paced = True

    def __init__(self, folder, broker, scenario=None, **tables):
        self.folder, self._broker, self.tables = folder, broker, tables
        self.motor = bench(0, **(scenario or {}))
        self.info, self._blocks = self.motor.info, self.motor.blocks(block_size=12_000)
        self.gain, self.clip_g, self.dead, self.has_come_off = 1.0, np.inf, (), False
        self._items, self._running = queue.Queue(), ExitStack()
        self.state = folder / "b" / "synthetic"

    def __enter__(self):
        for name in ("analysis_loop.POLL_S", "service.TICK_S"):  # else each command and stop waits for them
            self._running.enter_context(patch(f"bearingwatch.service.{name}", 0.01))
        self._running.enter_context(patch("bearingwatch.bench.signal_position.BLOCK_LATE_S", 0.0))
        service = running(self, self.folder, self._broker, pace=SLOW_PACE, **self.tables)
        self.view = self._running.enter_context(service)
        return self

    def __exit__(self, *_):
        self._running.close()

    def restart(self, while_stopped=lambda: None, **tables):
        self.__exit__()
        while_stopped()
        self.tables |= tables
        self.__enter__()

    def stream(self, stop):
        while not stop.is_set():
            with suppress(queue.Empty):
                yield self._items.get(timeout=0.02)

    def play(self, seconds):
        """Return once the service has dealt with that much signal."""
        for _ in range(seconds):
            block, before = next(self._blocks), self._windows()
            samples = block.samples.copy()
            samples[0] = np.clip(samples[0] * self.gain, -self.clip_g, self.clip_g)
            if self.has_come_off:  # only the sensor's own noise is left
                samples[0] = np.random.default_rng(block.start).normal(0, 0.0005, samples.shape[1])
            samples[list(self.dead)] = 0
            self._items.put(replace(block, info=self.info, samples=samples, time=time.time()))
            deadline = time.monotonic() + 60
            while self._windows() == before:
                assert time.monotonic() < deadline
                time.sleep(0.001)

    def send(self, seconds):
        """Any length, and with no wait for the analysis."""
        start = self.motor.position
        samples = self.motor.read(round(seconds * self.info.sample_rate_hz))
        acquired = self.view.health().samples_acquired + samples.shape[1]
        self._items.put(Block(self.info, start, samples, time.time()))
        wait_for(lambda: self.view.health().samples_acquired == acquired)

    def run_test(self, motor_id, seconds=5, **fields):
        self.do("begin_test", motor_id=motor_id, **fields)
        self.play(seconds)
        return self.do("end_test").test

    def lose(self, seconds):
        self._items.put(Gap("the buffer overran", lost=round(seconds * self.info.sample_rate_hz)))

    def unplug(self):
        self._items.put(Gap("the card is unplugged", fault=True))

    def turn_at(self, rpm):
        self.motor.set_speed(rpm)
        self.play(6)

    def ask(self, name, **fields):
        return self.view.submit(commands.COMMANDS[name](**fields), "test")

    def put(self, name, **fields):
        """The future of its reply."""
        return self.view._commands.put(commands.COMMANDS[name](**fields), "test")

    def do(self, name, **fields):
        reply = self.ask(name, **fields)
        assert reply.ok, reply.message
        return reply

    def learn(self):
        self.do("learn_baseline", duration_s=10)
        self.play(12)
        assert self.view.status().last_learning.ok

    def damage(self, power_db=30, seconds=6):
        self.motor.inject_fault("outer_race", None, power_db)
        self.play(seconds)

    def repair(self, seconds=25):
        self.motor.clear_faults()
        self.play(seconds)

    def active(self):
        return {each.name for each in self.view.alarms() if each.active}

    def _windows(self):
        """Stages' times are counted last of all."""
        latency = self.view.latencies().get("alarms")
        return sum(latency.counts) if latency else 0
