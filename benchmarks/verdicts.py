"""How soon a verdict follows `end_test`, and how fast the stored tests open when there are 100,000.

python -m benchmarks.verdicts
"""

import json
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from bearingwatch.storage.motor_tests.reader import MotorTestReader
from bearingwatch.storage.motor_tests.tables import insert_detail, insert_record, pack_detail
from bearingwatch.storage.readout import Selection, motor_test_details, motor_tests
from bearingwatch_simulator.testing import Mosquitto, ServiceProcess, wait_for

STORED = 100_000
WITH_DETAIL = 500  # the newest; details are found by key, so more of them would only take 10 GB of disk
VERDICTS = 6
BENCHES = [(2, 25_600), (4, 102_400), (16, 51_200)]  # channels, and their rate
TEST_S = 5.0
PATHS = {
    "the list": "/api/tests",
    "its last page": f"/api/tests?offset={STORED - 100}",
    "a search for one motor": "/api/tests?search=sn-000007",
    "a search that finds none": "/api/tests?search=nothing",
    "the failures": "/api/tests?verdict=fail",
    "a record": "/api/tests/{id}",
    "its report": "/api/tests/{id}/report",
    "a type's yield": "/api/yield?motor_type=demo-motor",
    "its spread": "/api/spread?motor_type=demo-motor",
}


def verdict_time(folder: Path, broker_url: str, channels: int, rate_hz: int) -> None:
    """In real time over HTTP, until the record, its tracks and any capture are on disk. Half of them fail."""
    tables = (f'[[channels]]\nname = "channel_{n}"\nbearing = "6205"\n' for n in range(channels))
    (folder / "motor.toml").write_text(f"sample_rate = {rate_hz}\n" + "".join(tables))
    options = "--scenario", folder / "motor.toml", "--broker", broker_url, "--state-dir", folder
    times_s, verdicts = [], []
    with ServiceProcess(folder, "demo", *options) as service:
        for number in range(VERDICTS):
            if number == VERDICTS // 2:
                service.command("inject_fault", {"condition": "outer_race", "level_db": 0})
            service.command("begin_test", {"motor_id": f"SN-{number}"})
            time.sleep(TEST_S + random.random())
            began = time.monotonic()
            verdicts.append(json.loads(service.command("end_test")[1])["test"]["verdict"])
            times_s.append(time.monotonic() - began)
    print(
        f"{channels} channels at {rate_hz / 1000:g} kHz: median {statistics.median(times_s):.2f} s, "
        f"worst {max(times_s):.2f} s; {' '.join(verdicts)}"
    )


def fill(state: Path) -> str:
    """With copies of the demo line's first tests, a tenth of them failures. Gives the middle one's id."""
    reader, chance = MotorTestReader(state), random.Random(1)
    details = {each.record.verdict: each for each in motor_test_details(state, Selection())}
    print(f"one test's detail: {len(pack_detail(details['pass'])) / 1000:.0f} kB")
    with closing(sqlite3.connect(reader.path)) as db, db:
        for number in range(STORED):
            detail = details["fail" if chance.random() < 0.1 else "pass"]
            time_ = detail.record.time - timedelta(minutes=STORED - number)
            labels = {"id": str(uuid4()), "motor_id": f"SN-{number:06}", "time": time_}
            insert_record(db, record := detail.record.model_copy(update=labels))
            if number == STORED // 2 or number >= STORED - WITH_DETAIL:
                insert_detail(db, record.id, pack_detail(detail.model_copy(update={"record": record})))
            if number == STORED // 2:
                middle = record.id
    print(f"{STORED:,} records: {reader.path.stat().st_size / 1e6:.0f} MB")
    return middle


def stored_tests(folder: Path, broker_url: str) -> None:
    options = "--line", "--broker", broker_url, "--state-dir", folder

    def start(*more: object) -> ServiceProcess:
        began = time.monotonic()
        service = ServiceProcess(folder, "demo", *options, *more)
        service.logged("Watching")
        print(f"start-up: {time.monotonic() - began:.2f} s")
        return service

    state = folder / "bench-1-sim" / "synthetic"
    with start("--pace", 5):  # it ends with a kill, and a verdict is logged before it is stored
        wait_for(lambda: {"pass", "fail"} <= {each.verdict for each in motor_tests(state, Selection())}, 300)
    test_id = fill(state)
    with start() as service:
        for name, path in PATHS.items():
            times_s = []
            for _ in range(3):
                began = time.monotonic()
                service.get(path.format(id=test_id))
                times_s.append(time.monotonic() - began)
            print(f"  {name:28}{max(times_s):6.2f} s at worst")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        for channels, rate_hz in BENCHES:
            (folder := Path(name, str(channels))).mkdir()
            verdict_time(folder, broker.url, channels, rate_hz)
        stored_tests(Path(name, "stored"), broker.url)


if __name__ == "__main__":
    main()
