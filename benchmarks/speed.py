"""CPU for one second of one channel: our whole job, the textbook envelope spectrum, and two open tools.

python -m benchmarks.speed
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import platform
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, signal

from bearingwatch.alarms.causes import causes_of
from bearingwatch.alarms.manager import AlarmManager
from bearingwatch.core.bearings import find_bearing
from bearingwatch.core.stream import Signal
from bearingwatch.wiring.config import BenchConfig
from bearingwatch.wiring.cores import analysis_threads, usable_cores
from bearingwatch.wiring.pipelines import build_pipeline
from bearingwatch_simulator.synthetic import Scenario, SyntheticBench
from benchmarks.peers import Case, peer_costs

RATE_HZ = 102_400
RPM = 1790.0
CHANNELS = 16
WARM_UP_S = 10  # until the evidence covers its full span of revolutions, a second costs less than it will
PEER_RECORD_S = 10
PEER_REPEATS = 3  # in each of their processes, since the first pass is slower
TEXTBOOK = "textbook envelope spectrum"
TEXTBOOK_BAND_HZ = (2000, 6000)
PEER_TARGET = 25
USUAL_TARGET, WORST_TARGET, ALONE_TARGET = 0.6, 0.7, 1.0  # shares of the textbook's cost


def scenario(channels: int, worst: bool = False) -> Scenario:
    """An inverter-driven bench with a tach. Every fourth bearing is damaged, because evidence costs too.

    At `worst` all are, and the speed has to be refined from the signal.
    """
    return Scenario.model_validate(
        {
            "sample_rate": RATE_HZ,
            "crosstalk_db": -30,
            "speed": {"rpm": RPM, "sensor": "nominal" if worst else "tach"},
            "channels": [{"name": f"bearing_{index}", "bearing": "6205"} for index in range(channels)],
            "faults": [
                {"part": "outer_race", "channel": f"bearing_{index}"}
                for index in range(0, channels, 1 if worst else 4)
            ],
        }
    )


@dataclass(frozen=True)
class Cost:
    """CPU milliseconds for a channel-second."""

    total: float
    stages: dict[str, float]
    simulator: float
    named_right: bool  # so that a fast run cannot be one that skipped the work
    models: list[str]


def whole_job(channels: int, duration_s: int, worst: bool = False) -> Cost:
    """The pipeline and the alarms with default settings, fed in blocks of 0.1 s as a card feeds them."""
    config, bench = BenchConfig(), SyntheticBench(scenario(channels, worst))
    alarms = AlarmManager(config.alarms, config.bench, "synthetic", {})
    alarms.watch(channel.name for channel in bench.info.channels)
    # As when no sensor's bandwidth is configured: all of the 51 kHz is demodulated.
    info = replace(
        bench.info, channels=tuple(replace(each, bandwidth_hz=None) for each in bench.info.channels)
    )
    spent = Counter[str]()

    @contextmanager
    def timer(stage: str) -> Iterator[None]:
        start = time.process_time_ns()
        yield
        spent[stage] += time.process_time_ns() - start

    pipeline, results = build_pipeline(config, timer=timer), []
    for until_s in (WARM_UP_S, WARM_UP_S + duration_s):
        spent.clear()
        with timer("with simulator"):
            for block in (replace(each, info=info) for each in bench.blocks(until_s)):
                with timer("total"):
                    for analysis in pipeline.push(block):
                        with timer("alarms"):
                            for index, result in enumerate(results := analysis.results):
                                alarms.observe(
                                    result.channel, causes_of(analysis, index), result.duration_s, result.time
                                )
                            alarms.take_changes()

    stages = {stage: nanoseconds / 1e6 / channels / duration_s for stage, nanoseconds in spent.items()}
    total, truth = stages.pop("total"), bench.truth().channels
    return Cost(
        total=total,
        simulator=stages.pop("with simulator") - total,
        stages=stages | {"the rest": total - sum(stages.values())},
        named_right=all(result.condition == truth[result.channel].condition for result in results),
        models=[name for name, output in results[0].models.items() if output.label],
    )


def speed_up_by_threads(channels: int, rounds: int) -> float:
    """Wall time on one thread, over that on the service's threads."""
    blocks = [
        replace(each, samples=each.samples.copy()) for each in SyntheticBench(scenario(channels)).blocks(8)
    ]

    def wall_s(executor: Executor | None) -> float:
        pipeline, start = build_pipeline(BenchConfig(), executor=executor), time.perf_counter()
        deque(pipeline.run(blocks), maxlen=0)
        return time.perf_counter() - start

    with analysis_threads() as threads:
        alone, together = np.min([(wall_s(None), wall_s(threads)) for _ in range(rounds)], axis=0)
    return float(alone / together)


def textbook_ms(samples: Signal) -> float:
    """One band of each channel-second, with the filter designed beforehand."""
    band = signal.butter(4, TEXTBOOK_BAND_HZ, "bandpass", fs=RATE_HZ, output="sos")
    seconds = samples.reshape(-1, RATE_HZ)
    start = time.process_time()
    for second in seconds:
        fft.rfft(np.abs(signal.hilbert(signal.sosfiltfilt(band, second))))
    return 1000 * (time.process_time() - start) / len(seconds)


def peers_ms(samples: Signal) -> dict[str, float]:
    """Each peer's cost on whichever suits it better: one-second windows, or one long record."""
    records = [*samples[:, :RATE_HZ], *samples] * PEER_REPEATS
    costs = peer_costs(Case(record, RATE_HZ, RPM, find_bearing("6205")) for record in records)
    lengths_s = np.array([len(record) for record in records]) / RATE_HZ
    return {
        peer: float(1000 * (seconds / lengths_s).reshape(-1, len(samples)).mean(axis=1).min())
        for peer, seconds in costs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="signal that is timed in each run")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the least of this many")
    parser.add_argument("--no-peers", action="store_true", help="skip the peers, which come from PyPI")
    parser.add_argument("--no-scaling", action="store_true", help="skip other channel counts and durations")
    options = parser.parse_args()

    bench = SyntheticBench(scenario(CHANNELS))
    bench.read(WARM_UP_S * RATE_HZ)
    samples = bench.read(PEER_RECORD_S * RATE_HZ)[:CHANNELS]
    # A shared machine's speed drifts, so every round times every job.
    runs, others = list[Cost](), defaultdict[str, list[float]](list)
    for _ in range(options.rounds):
        runs.append(whole_job(CHANNELS, options.seconds))
        costs = {
            TEXTBOOK: textbook_ms(samples),
            "worst": whole_job(CHANNELS, options.seconds, worst=True).total,
            "alone": whole_job(1, options.seconds).total,
        }
        costs |= {} if options.no_peers else peers_ms(samples[:2])  # one damaged and one healthy
        for name, cost in costs.items():
            others[name].append(cost)
    ours, peers = min(runs, key=lambda cost: cost.total), {name: min(each) for name, each in others.items()}
    textbook, worst, alone = (peers.pop(name) for name in (TEXTBOOK, "worst", "alone"))

    print(f"{platform.platform()}, Python {platform.python_version()}, one thread")
    print(f"CPU ms for a channel-second: {CHANNELS} channels at {RATE_HZ:,} Hz, a tach, {RPM:,.0f} rpm\n")
    for name, cost in ({"bearingwatch, the whole job": ours.total, TEXTBOOK: textbook} | peers).items():
        print(f"  {name:<36}{cost:8.2f}{cost / ours.total:8.1f}x")
    print(f"\nAs a share of the {TEXTBOOK}")
    for name, cost, target in [
        ("as above", ours.total, USUAL_TARGET),
        ("every bearing damaged, and no tach", worst, WORST_TARGET),
        ("one channel alone", alone, ALONE_TARGET),
    ]:
        met = cost <= target * textbook
        print(f"  {name:<36}{cost:8.2f}{cost / textbook:8.2f}   at most {target}: {'yes' if met else 'NO'}")
    print(f"\nModels that ran: {', '.join(ours.models) or 'NONE'}")
    print(f"Every channel's verdict right: {'yes' if ours.named_right else 'NO'}")
    if peers:
        met = min(peers.values()) >= PEER_TARGET * ours.total
        print(f"At least {PEER_TARGET}x below the faster peer: {'yes' if met else 'NO'}")

    print("\nOur stages")
    for stage, cost in ours.stages.items():
        print(f"  {stage:<36}{cost:8.2f}{cost / ours.total:9.0%}")
    if not options.no_scaling:
        print(f"\n{'Channels':>10}{'Seconds':>10}{'Whole job':>12}{'Simulator':>12}")
        sizes = [(channels, options.seconds) for channels in (1, 4, CHANNELS, 64, 128)]
        for channels, duration_s in [*sizes, (CHANNELS, 10 * options.seconds)]:
            run = whole_job(channels, duration_s)
            print(f"{channels:10}{duration_s:10}{run.total:12.2f}{run.simulator:12.2f}", flush=True)
        gain = speed_up_by_threads(64, options.rounds)
        print(f"\nOn the service's threads and {usable_cores()} cores, 64 channels are {gain:.2f}x as fast")


if __name__ == "__main__":
    main()
