"""Builds the service around one source. Each part is handed what it uses, and starts no thread."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bearingwatch.acquisition.acquirer import Acquirer
from bearingwatch.acquisition.ring import Ring
from bearingwatch.alarms.trip_limits import TripLimits
from bearingwatch.bench.dispatcher import CommandDispatcher, CommandQueue
from bearingwatch.bench.replies import ReplySender
from bearingwatch.bench.signal_position import SignalPosition
from bearingwatch.core.stream import Block, Gap
from bearingwatch.detectors.detector import DetectorFactory
from bearingwatch.outputs.mqtt.settings import BrokerAddress, broker_address
from bearingwatch.outputs.output import Outputs
from bearingwatch.outputs.view import ServiceView
from bearingwatch.service.analyser import Analyser
from bearingwatch.service.analysis_loop import AnalysisLoop
from bearingwatch.service.load import Throttle
from bearingwatch.service.monitors import ClockMonitor, DiskMonitor, OutputMonitor, TripMonitor
from bearingwatch.service.motor_test_view import LiveMotorTestView
from bearingwatch.service.results import ResultPublisher, SpectrumPublisher
from bearingwatch.service.service import Service
from bearingwatch.service.source_monitor import SourceMonitor
from bearingwatch.service.status import HealthCounters, StatusPublisher
from bearingwatch.service.stopwatch import Stopwatch
from bearingwatch.service.systemd import Watchdog
from bearingwatch.service.view import LiveView
from bearingwatch.service.workers import Role, Worker
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.cores import analysis_threads
from bearingwatch.wiring.outputs import OUTPUTS, OutputFactory, OutputSetup
from bearingwatch.wiring.pipelines import build_pipeline
from bearingwatch.wiring.service_parts import BenchParts, StorageParts, check_trip
from bearingwatch.wiring.sources import Feed

BUFFER_S = 10.0  # of wall time: rides out a virus scan or a slow import
DRIVER_HANG_S = 60.0  # a driver may take many seconds over one call
LEARNING_HANG_S = 3600.0  # a type is learned in one call, perhaps from 200 motors of 64 channels
NETWORK_HANG_S = 120.0  # a name server may take longer than a driver


@dataclass(frozen=True)
class BuiltService:
    """A service that is ready to run. Leaving its `with` block frees its files and ports."""

    service: Service
    view: ServiceView
    broker: BrokerAddress
    url: str | None  # of the page
    state_folder: Path
    _cleanup: ExitStack

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.service.left_running:  # a stuck thread may still use them
            self._cleanup.close()


def build_service(
    feed: Feed,
    *,
    afresh: bool = False,
    with_http: bool = False,
    extra_detectors: Sequence[DetectorFactory] = (),
    extra_outputs: Sequence[OutputFactory] = (),
) -> BuiltService:
    """`afresh` starts with nothing from an earlier run, in a state folder of its own."""
    check_trip(feed.config.trip, feed.source.info)
    config, stopwatch = feed.config, Stopwatch()
    with ExitStack() as cleanup:
        threads = analysis_threads()
        cleanup.callback(threads.shutdown, wait=False)  # a stuck analysis must not hold up the stop
        pipeline = build_pipeline(
            config,
            context=feed.context,
            timer=stopwatch.time,
            extra_detectors=extra_detectors,
            executor=threads,
        )
        storage = StorageParts(feed, afresh, cleanup)
        workers = list(storage.workers)
        journal, notices, problems = storage.journal, storage.notices, storage.problems
        position = SignalPosition()
        commands = CommandQueue(notices, position)
        broker = _open_broker(config, workers, cleanup)
        setup = OutputSetup(config, broker, journal, commands, feed.source.paced)
        outputs = _open_outputs([*OUTPUTS, *extra_outputs], setup, workers, cleanup)
        bench = BenchParts(feed, storage, pipeline, outputs.publish, stopwatch.time)

        info, stop = feed.source.info, threading.Event()
        pace = feed.pace if feed.source.paced else 0.0
        ring = Ring(info, BUFFER_S * max(1.0, pace) if pace else 0.0)
        trip_limits = TripLimits(config.trip, bench.trip)

        def inspect(item: Block | Gap) -> None:
            trip_limits.inspect(item)
            position.on_acquired(item)

        acquirer = Acquirer(feed.source, ring, stop, inspect)
        source = SourceMonitor(info, pace, notices, problems)
        throttle = Throttle(pace > 0, ring, [outputs.wait_for_room, bench.captures.wait_for_writer], problems)
        results = ResultPublisher(
            info,
            bench.not_assessed,
            feed.read_truth,
            outputs.publish,
            stopwatch.time,
        )
        spectra = SpectrumPublisher(outputs.publish, stopwatch.time)
        consumers = [
            results,
            bench.protection,
            spectra,
            bench.history,
            bench.wear_captures,
            bench.learning,
            bench.tests,
            bench.unit,
            stopwatch,
        ]
        replies = ReplySender([journal.sync, storage.tests.sync, bench.captures.wait_for_failed_tests])
        analyser = Analyser(source, throttle, pipeline, bench.unit, consumers)
        handlers = bench.handlers(consumers, analyser.close_window)
        dispatcher = CommandDispatcher(commands, handlers, notices, bench.protection.publish_changes, replies)
        analysis = AnalysisLoop(ring, position, source, throttle, analyser, dispatcher, stop)

        clock = ClockMonitor(problems)
        disk = DiskMonitor(storage.folder, config.storage.min_free_mb, storage.stores, problems)
        health = HealthCounters(
            acquirer,
            ring,
            source,
            throttle,
            outputs,
            journal,
            storage.trends,
            bench.captures,
            commands,
            clock,
            disk,
        )
        status = StatusPublisher(
            config.bench,
            source,
            bench.unit,
            bench.learning,
            problems,
            health.read,
            outputs.publish,
            config.alarms.max_shelve_s,
        )
        view = LiveView(
            status,
            health,
            results,
            bench.alarms,
            bench.trip,
            stopwatch,
            journal,
            storage.trends,
            storage.captures,
            storage.units,
            commands,
            LiveMotorTestView(bench.tests, bench.types, storage.tests, storage.test_reader),
            storage.folder.path,
        )
        url = _open_http(config, view, workers, cleanup) if with_http else None

        block_hang_s = DRIVER_HANG_S / min(1.0, feed.pace or 1.0)  # a slow replay's blocks are far apart
        workers += [
            Worker("acquisition", Role.INPUT, acquirer.run, stop.set, block_hang_s),
            Worker("analysis", Role.ANALYSIS, analysis.run, stop.set),
            Worker("captures", Role.STORAGE, bench.captures.run, bench.captures.close),
            Worker("replies", Role.STORAGE, replies.run, replies.close),
            Worker("types", Role.INPUT, bench.type_learning.run, bench.type_learning.close, LEARNING_HANG_S),
        ]
        if feed.sequencer:
            workers.append(feed.sequencer(view, bench.types))
        if line := bench.trip_line:
            workers.append(Worker("trip line", Role.INPUT, line.run, line.close, DRIVER_HANG_S))
        monitors = [OutputMonitor(outputs, problems).check, TripMonitor(bench.trip, line, problems).check]
        checks = [*monitors, clock.check, disk.check, Watchdog().check]
        service = Service(
            workers, checks, outputs, status, notices, problems, lambda: bench.captures.wait_for_writer(0)
        )
        return BuiltService(service, view, broker, url, storage.folder.path, cleanup.pop_all())


def _open_broker(config: BenchConfig, workers: list[Worker], cleanup: ExitStack) -> BrokerAddress:
    if config.mqtt.broker:
        return broker_address(config.mqtt.broker)
    from bearingwatch.outputs.mqtt.embedded import EmbeddedBroker

    broker = EmbeddedBroker()
    cleanup.callback(broker.release)
    workers.append(Worker("broker", Role.TRANSPORT, broker.run, broker.close))
    return broker.address


def _open_outputs(
    factories: Sequence[OutputFactory], setup: OutputSetup, workers: list[Worker], cleanup: ExitStack
) -> Outputs:
    outputs = []
    for factory in factories:
        if output := factory(setup):
            cleanup.callback(output.release)
            workers.append(Worker(output.name, Role.OUTPUT, output.run, hang_s=NETWORK_HANG_S))
            outputs.append(output)
    return Outputs(outputs)


def _open_http(config: BenchConfig, view: ServiceView, workers: list[Worker], cleanup: ExitStack) -> str:
    from bearingwatch.web.server import WebServer

    server = WebServer(config.http, view)
    cleanup.callback(server.release)
    workers.append(Worker("http", Role.INPUT, server.run, server.close))
    return server.url
