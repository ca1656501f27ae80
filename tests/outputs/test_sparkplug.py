"""Sparkplug B through the running service. `python -m benchmarks.faults sparkplug` uses another's decoder."""

import re
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.core.findings import Finding
from bearingwatch.core.messages import now
from bearingwatch.core.stream import Gap
from bearingwatch.outputs.sparkplug import payload
from bearingwatch.outputs.sparkplug.metrics import result_metrics
from bearingwatch.outputs.sparkplug.node import BD_SEQ_KEY, EdgeNode
from bearingwatch.outputs.sparkplug.payload import DataType, Metric, decode_writes, encode
from bearingwatch_simulator.testing import Mosquitto, Subscriber, wait_for
from tests.conftest import ROOT
from tests.support.services import STRONG_FAULT, Scripted, alarm, bench, running
from tests.support.views import analysis_of

pytestmark = pytest.mark.usefixtures("quick_status")

PLANT = {"group_id": "plant"}
VALUE_FIELDS = ("long_value", "double_value", "boolean_value", "string_value")


@pytest.fixture(autouse=True)
def _hosts_return_soon(monkeypatch):
    monkeypatch.setattr("bearingwatch.outputs.sparkplug.session.HOSTS_RETURN_S", 0.1)


class Host(Subscriber):
    def __init__(self, broker):
        super().__init__(broker.port, "spBv1.0/plant/#")

    def messages(self, kind=""):
        found = []
        for each in list(self.received):
            _, _, each_kind, _, *device = each.topic.split("/")
            if kind in each_kind and "CMD" not in each_kind:
                decoded = payload._Payload.FromString(each.body)
                metrics = {metric.name: metric for metric in decoded.metrics}
                values = {
                    name: next((getattr(metric, f) for f in VALUE_FIELDS if metric.HasField(f)), None)
                    for name, metric in metrics.items()
                }
                seq = decoded.seq if decoded.HasField("seq") else None
                found.append(
                    SimpleNamespace(
                        kind=each_kind, device=device, seq=seq, metrics=metrics, values=values, raw=each
                    )
                )
        return found

    def wait_for(self, kind, values, count=1):
        def matching():
            return [each for each in self.messages(kind) if values.items() <= each.values.items()][
                count - 1 :
            ]

        return wait_for(matching, 20, f"{kind} with {values}")[0]

    def write(self, name, value, device="", retain=False):
        metric = Metric(name, DataType.BOOLEAN if isinstance(value, bool) else DataType.STRING, value, now())
        target = f"DCMD/b/{device}" if device else "NCMD/b"
        self.publish(f"spBv1.0/plant/{target}", encode([metric], now(), None), retain)

    def announce(self, online, timestamp):
        self.publish("spBv1.0/STATE/scada", {"online": online, "timestamp": timestamp}, retain=True)

    def assert_in_order(self):
        expected, declared = None, {}
        for each in self.messages():
            expected = {"NBIRTH": 0, "NDEATH": None}.get(each.kind, expected)
            assert (each.seq, each.raw.qos, each.raw.retained) == (expected, each.kind == "NDEATH", False)
            expected = None if expected is None else (expected + 1) % 256
            types = {name: metric.datatype for name, metric in each.metrics.items()}
            if "BIRTH" in each.kind:
                declared[*each.device,] = types
            assert types.items() <= declared[*each.device,].items()


@pytest.fixture
def host(mosquitto):
    with Host(mosquitto) as host:
        yield host


@contextmanager
def born(tmp_path, mosquitto, host, source=None, **options):
    births = len(host.messages("NBIRTH"))
    with running(source or bench(), tmp_path, mosquitto, sparkplug=PLANT, **options) as view:
        host.wait_for("NBIRTH", {}, births + 1)
        yield view


@pytest.mark.parametrize(("name", "kind"), [("machine", "auxiliary"), ("level", "level")])
def test_a_limit_that_was_not_checked_is_null_unless_it_has_a_finding(name, kind):
    faulty = analysis_of(["de"]).results[0]

    def findings(*found):
        result = faulty.model_copy(update={"unchecked": {name: "No reading."}, "findings": found})
        return {each.name: each.value for each in result_metrics(result) if each.name.startswith("Findings/")}

    assert {key: value for key, value in findings().items() if value != 0} == {f"Findings/{kind}": None}
    assert findings(Finding(kind=kind, alarm=name, reason="High."))[f"Findings/{kind}"] == 1


def test_it_is_off_by_default(tmp_path, mosquitto, subscriber, host):
    with running(bench(), tmp_path, mosquitto):
        subscriber.wait("/diagnosis", condition="no_fault_found")
    assert not host.received


def test_a_life_from_birth_to_death(tmp_path, mosquitto, host):
    source = bench(faults=[STRONG_FAULT | {"start_s": 15}])
    with born(tmp_path, mosquitto, host, source, trip={"enabled": True}) as view:
        birth = host.wait_for(
            "NBIRTH", {"bdSeq": 0, "Node Control/Rebirth": False, "Status/Source": "synthetic"}
        )
        velocity = host.wait_for("DBIRTH", {}).metrics["Levels/Velocity RMS"].properties
        assert dict(zip(velocity.keys, velocity.values, strict=True))["engUnit"].string_value == "mm/s"
        host.wait_for("DDATA", {"Condition": "outer_race", "Condition Code": 1})
        host.wait_for("DDATA", {"Alarms/bearing/State": "active", "Alarms/bearing/Active": True})
        event = host.wait_for("NDATA", {"Event/Alarm": "bearing", "Event/Transition": "raised"})
        assert event.values["Event/ID"] in [each.id for each in view.events()]
        assert not event.metrics["Event/ID"].is_historical
        assert "sparkplug" not in view.status().problems
    assert host.wait_for("NDEATH", {}).values == {"bdSeq": 0}
    assert birth.values["Trip/Enabled"] and len(host.messages("NBIRTH")) == 1
    assert sum("Condition" in each.values for each in host.messages("DDATA")) < 6  # by exception
    with born(tmp_path, mosquitto, host):
        host.wait_for("NBIRTH", {"bdSeq": 1, "Event/ID": view.events()[0].id})
    host.assert_in_order()


def test_a_rebirth_keeps_bdseq_and_repeats_recent_events_as_history(tmp_path, mosquitto, host):
    with born(tmp_path, mosquitto, host, bench(faults=[STRONG_FAULT])):
        first = {"Event/ID": host.wait_for("NDATA", {"Event/Sequence": 1}).values["Event/ID"]}
        host.write("Node Control/Rebirth", True)
        host.wait_for("NBIRTH", {"bdSeq": 0}, count=2)
        assert host.wait_for("NDATA", first, count=2).metrics["Event/ID"].is_historical
    host.assert_in_order()


def test_it_waits_for_its_primary_host_and_keeps_events_meanwhile(tmp_path, mosquitto, host):
    host.announce(False, 100)
    sparkplug = PLANT | {"primary_host_id": "scada"}
    with running(bench(faults=[STRONG_FAULT]), tmp_path, mosquitto, sparkplug=sparkplug) as view:
        assert "waits for its primary host scada" in wait_for(lambda: view.status().problems.get("sparkplug"))
        raised = wait_for(view.events)[-1]
        assert not host.received
        host.announce(True, 200)
        stored = host.wait_for("NDATA", {"Event/ID": raised.id}).metrics["Event/ID"]
        assert stored.is_historical and stored.timestamp == int(raised.time.timestamp() * 1000)
        assert (
            host.wait_for("DDATA", {"Alarms/bearing/Active": True})
            .metrics["Alarms/bearing/State"]
            .is_historical
        )
        host.announce(False, 100)  # the late will of its earlier connection
        host.write("Node Control/Rebirth", True)
        host.wait_for("NBIRTH", {"bdSeq": 0}, count=2)
        host.announce(False, 200)
        host.wait_for("NDEATH", {"bdSeq": 0})
        host.announce(True, 300)
        host.wait_for("NBIRTH", {"bdSeq": 1})
    host.assert_in_order()


def test_writes_are_refused_unless_commands_are_switched_on(tmp_path, mosquitto, host):
    with born(tmp_path, mosquitto, host) as view:
        host.write("Commands/Name Unit", "SN-1")
        assert "switched off" in host.wait_for("NDATA", {"Reply/OK": False}).values["Reply/Message"]
        assert view.status().motor_id is None


def test_writes_become_commands_and_bad_ones_are_counted(tmp_path, mosquitto, host):
    with born(tmp_path, mosquitto, host, bench(faults=[STRONG_FAULT]), mqtt={"commands": True}) as view:
        host.wait_for("NDATA", {"Event/Transition": "raised"})
        host.write("Commands/Acknowledge", True, device="de")
        host.wait_for("DDATA", {"Alarms/bearing/State": "acknowledged"})
        host.write("Commands/Send", 'shelve {"channel": "de", "alarm": "bearing"}')
        wait_for(lambda: alarm(view, "bearing").state == "shelved")
        assert "sparkplug" in [each.origin for each in view.notices()] and view.health().commands_refused == 0
        host.write("Commands/Name Unit", "retained", retain=True)
        host.write("Commands/Name Unit", True)
        host.write("Trip/Tripped", False)
        host.publish("spBv1.0/plant/NCMD/b", b"\xff\xff")
        host.write("Commands/Name Unit", "007")
        host.wait_for("NDATA", {"Status/Motor ID": "007"})
        assert view.health().commands_refused == 4
    host.assert_in_order()


def test_a_host_runs_a_test_and_gets_its_verdict_again_at_a_rebirth(tmp_path, mosquitto, host):
    with born(tmp_path, mosquitto, host, bench(faults=[STRONG_FAULT]), mqtt={"commands": True}) as view:
        host.write("Commands/Begin Test", "007")
        test_id = wait_for(view.tests.progress).id
        host.wait_for("NDATA", {"Status/Test ID": test_id})
        wait_for(lambda: view.tests.progress().duration_s > 5)
        host.write("Commands/End Test", True)
        verdict = {"Test/ID": test_id, "Test/Motor ID": "007", "Test/Verdict": "fail", "Test/Verdict Code": 1}
        assert "outer race" in host.wait_for("NDATA", verdict).values["Test/Reasons"]
        host.write("Node Control/Rebirth", True)
        host.wait_for("NBIRTH", verdict)


def test_a_channel_that_goes_dies_and_one_that_comes_is_born(tmp_path, mosquitto, host):
    def script(blocks, stop):
        for block in blocks:
            yield block
            if host.messages("DBIRTH"):
                break
        yield Gap("another file")
        yield from bench(channels=[{"name": "fan", "bearing": "6205"}]).stream(stop)

    with born(tmp_path, mosquitto, host, Scripted(script)):
        assert host.wait_for("DDEATH", {}).device == ["de"]
        wait_for(lambda: host.messages("DBIRTH")[-1].device == ["fan"])
    host.assert_in_order()


def test_a_second_service_of_that_name_stays_silent(tmp_path, mosquitto, host):
    with born(tmp_path / "1", mosquitto, host):
        with running(bench(), tmp_path / "2", mosquitto, sparkplug=PLANT) as second:
            wait_for(lambda: "duplicate" in second.status().problems)
        time.sleep(0.2)
        assert (len(host.messages("NBIRTH")), host.messages("NDEATH")) == (1, [])


def test_a_broker_that_denies_the_node_is_a_problem_and_events_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("bearingwatch.outputs.mqtt.client.ECHO_TIMEOUT_S", 0.1)
    (tmp_path / "acl").write_text("topic readwrite bearingwatch/#\n")
    with (
        Mosquitto(tmp_path / "broker", f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker,
        running(bench(faults=[STRONG_FAULT]), tmp_path, broker, sparkplug=PLANT) as view,
    ):
        assert "spBv1.0/plant/+/b/#" in wait_for(lambda: view.status().problems.get("sparkplug"))
        wait_for(view.events)
    with Mosquitto(tmp_path / "open") as broker, Host(broker) as host, born(tmp_path, broker, host):
        assert host.wait_for("NDATA", {"Event/Sequence": 1}).metrics["Event/ID"].is_historical


def test_both_sequence_numbers_wrap_after_255():
    node = EdgeNode("plant", "b", SimpleNamespace(saved={BD_SEQ_KEY: "255"}, write=lambda state: None))
    wills = []
    for _ in range(2):
        wills.append(payload._Payload.FromString(node.next_will().payload).metrics[0].long_value)
        node.begin_session()
    messages = [node.birth(None, []), *(node.data("de", []) for _ in range(257))]
    assert [payload._Payload.FromString(each.payload).seq for each in messages] == [*range(256), 0, 1]
    assert wills == [255, 0]


def test_the_encoding_is_that_of_the_specification():
    """pysparkplug 0.6.1 made these bytes from the same values."""
    at = datetime.fromtimestamp(1_700_000_000, UTC)
    metrics = [
        Metric("i", DataType.INT64, -1, at),
        Metric("d", DataType.DOUBLE, 0.5, at),
        Metric("b", DataType.BOOLEAN, False, at),
        Metric("s", DataType.STRING, "é", at),
        Metric("t", DataType.DATETIME, at, at),
        Metric("n", DataType.DOUBLE, None, at),
    ]
    assert encode(metrics, at, 7, historical=True) == bytes.fromhex(
        "0880d095ffbc3112190a01691880d095ffbc312004280158ffffffffffffffffff0112170a01641880d095ffbc31200a"
        "280169000000000000e03f12100a01621880d095ffbc31200b2801700012120a01731880d095ffbc31200c28017a02c3"
        "a912150a01741880d095ffbc31200d28015880d095ffbc3112100a016e1880d095ffbc31200a280138011807"
    )


@given(
    st.binary() | st.binary(max_size=4).map(lambda name: b"\x12%c\x0a%c%s" % (len(name) + 2, len(name), name))
)
def test_any_bytes_are_read_as_writes_or_refused(raw):
    try:
        assert all(isinstance(name, str) for name, _ in decode_writes(raw))
    except ValueError as error:
        assert str(error).startswith("it")


def test_the_manual_names_every_metric(tmp_path, mosquitto, host):
    with born(tmp_path, mosquitto, host):
        names = {*host.wait_for("NBIRTH", {}).values, *host.wait_for("DBIRTH", {}).values}
    rows = re.findall(
        r"^\| (`[^|]*)\|", (ROOT / "docs/sparkplug.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    documented = {re.sub("<.*>", "*", name) for row in rows for name in re.findall("`(.*?)`", row)}
    general = {re.sub(r"^(Alarms|Findings)/[^/]+", r"\1/*", name) for name in names}
    assert general == {name for name in documented if not name.startswith(("Auxiliaries", "Currents"))}
