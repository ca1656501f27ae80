"""When the analysed signal demands a trip, and when it shows that the cause has gone."""

from collections.abc import Iterator, Sequence

from bearingwatch.alarms.manager import AlarmManager
from bearingwatch.alarms.settings import TripSettings
from bearingwatch.alarms.trip import NO_EVIDENCE, TripDemand, TripLatch
from bearingwatch.core.findings import BEARING_ALARM, UNWATCHED_ALARM, AlarmCauses
from bearingwatch.core.messages import Trip
from bearingwatch.core.results import Result
from bearingwatch.core.sustained import Sustained

FALLEN = 0.5  # of the level that tripped: 6 dB, more than a steady fault varies from second to second
SAME_SPEED = 0.9  # a shaft that turns slower than this share is quieter whether or not it is damaged

Window = Sequence[tuple[Result, AlarmCauses]]  # by channel


class TripRules:
    """Trips on a danger alarm, or on losing an input that the trip depends on. For the analysis thread."""

    def __init__(
        self, settings: TripSettings, latch: TripLatch, alarms: AlarmManager, measures_speed: bool
    ) -> None:
        self._latch, self._alarms, self._trips_on = latch, alarms, settings.alarms
        self._needs_vibration = bool(settings.alarms or settings.rms_g)
        self._needs_speed = bool(settings.overspeed_rpm or BEARING_ALARM in settings.alarms)
        self._input_lost, self._cause_gone = Sustained(), Sustained()
        self._measures_speed, self._is_stopped = measures_speed, False

    def judge(self, window: Window) -> None:
        """The alarms have seen this window already."""
        duration_s = window[0][0].duration_s
        if not (self._latch.state.enabled and duration_s):
            return
        # A silent tach among dead sensors may be one cable that was pulled, so it shows no stop by itself.
        has_signal = any(not result.signal_problems for result, _ in window)
        self._is_stopped = window[0][0].speed_state == "stopped" and (has_signal or self._is_stopped)
        # If the tach is dead too, which cannot be known at a standstill, nothing would show a start.
        self._latch.report_blind(self._is_stopped and not has_signal)
        lost = next(self._lost_inputs(window), None)
        is_unprotected = self._input_lost.update(lost is not None and not self._is_stopped, duration_s)
        self._latch.report("analysis", next(self._dangers(window), lost if is_unprotected else None))
        self._weigh_evidence(window, lost)

    def judge_no_signal(self, reason: str, duration_s: float) -> None:
        """With no signal, a shaft that was stopped may have started."""
        self._is_stopped = False
        demand = TripDemand("no_data", f"The signal is lost. {reason}")
        self._latch.report("analysis", demand if self._input_lost.update(True, duration_s) else None)
        self._cause_gone.reset()
        self._latch.report_evidence(demand.reason)

    def _dangers(self, window: Window) -> Iterator[TripDemand]:
        """A danger alarm trips, shelved or not, while results confirm it. So a stopped bench can be reset."""
        for result, causes in window:
            channel, levels = result.channel, result.levels
            for name in self._trips_on:
                cause = causes.get(name)
                if cause and cause.severity == "danger" and self._alarms.severity(channel, name) == "danger":
                    reason = f"The {name} alarm of {channel} is at danger. {cause.reason}"
                    yield TripDemand(
                        "alarm", reason, channel, result.rpm, levels.rms_g, levels.velocity_rms_mm_s
                    )

    def _lost_inputs(self, window: Window) -> Iterator[TripDemand]:
        for result, causes in window:
            channel, sensor, unwatched = result.channel, causes.get("sensor"), causes.get(UNWATCHED_ALARM)
            if self._needs_vibration and sensor and result.signal_problems:
                yield TripDemand("sensor", f"{channel} cannot be watched. {sensor.reason}", channel)
            elif self._needs_speed and (speed := causes.get("speed")):
                yield TripDemand("speed", speed.reason)
            elif self._needs_vibration and unwatched and self._has_come_off(result):
                yield TripDemand("sensor", f"{channel} cannot be watched. {unwatched.reason}", channel)
            elif unchecked := next(filter(None, map(result.unchecked.get, self._trips_on)), None):
                yield TripDemand("sensor", f"{channel}: {unchecked}", channel)

    def _has_come_off(self, result: Result) -> bool:
        """Such a sensor passes the signal checks. Only a measured speed tells it from a bench at rest."""
        is_silent = result.unassessed_cause == "silent" and result.speed_state == "running"
        has_lasted = self._alarms.severity(result.channel, UNWATCHED_ALARM) != "ok"
        return self._measures_speed and is_silent and has_lasted

    def _weigh_evidence(self, window: Window, lost: TripDemand | None) -> None:
        trip = self._latch.state
        if not trip.tripped:
            self._cause_gone.reset()
            return
        demand = self._latch.demand() or lost
        missing = demand.reason if demand else next(self._remains_of_alarm(trip, window), None)
        if missing:
            self._cause_gone.reset()
        elif not (self._cause_gone.update(True, window[0][0].duration_s) or self._is_stopped):
            missing = NO_EVIDENCE
        self._latch.report_evidence(missing)

    def _remains_of_alarm(self, trip: Trip, window: Window) -> Iterator[str]:
        """Measured against the trip itself, since a restart or another unit changes the baseline."""
        if trip.cause != "alarm" or self._is_stopped:
            return
        tripped_channel = [each for each in window if each[0].channel == trip.channel]
        for result, causes in tripped_channel or window:
            levels = result.levels
            pairs = (levels.rms_g, trip.rms_g), (levels.velocity_rms_mm_s, trip.velocity_rms_mm_s)
            fallen = [now <= FALLEN * then for now, then in pairs if now is not None and then]
            if cause := next(filter(None, map(causes.get, self._trips_on)), None):
                yield f"{result.channel}: {cause.reason} Stop the shaft to reset."
            elif fallen and not any(fallen):
                yield f"{result.channel} vibrates as much as when it tripped. Stop the shaft to reset."
            elif result.rpm and trip.rpm and result.rpm < SAME_SPEED * trip.rpm:
                yield f"It tripped at {trip.rpm:.0f} rpm, and turns slower now. Stop the shaft to reset."
