"""Reduces many windows to one verdict for each channel: for a file, a unit's run or a test alike."""

from dataclasses import dataclass, field
from datetime import datetime

from bearingwatch.core.results import PARTS, FileResult, Result, RunResult, SignalProblem
from bearingwatch.core.severity import ALARMING
from bearingwatch.core.sustained import ROUNDING_S, SUSTAINED_S, Sustained
from bearingwatch.core.wear import Wear
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.coverage import EVIDENCE_S, LEAST_ASSESSED_SHARE, Coverage
from bearingwatch.pipeline.mean_levels import MeanLevels


def state_of(result: Result) -> str:
    """Results with the same state are summed up together."""
    if result.condition != "not_assessed":
        return f"{result.condition} {result.severity}"
    return "stopped" if result.speed_state == "stopped" else f"not_assessed {result.unassessed_cause}"


@dataclass
class _State:
    """All the windows that had one state."""

    best: Result  # the one with the strongest evidence
    total_s: float = 0.0


@dataclass
class _Onset:
    """When one condition or severity began, and whether it has ever been sustained."""

    count: Sustained
    began_s: float = 0.0
    sustained: bool = False

    def update(self, present: bool, at_s: float, duration_s: float) -> None:
        if not self.sustained:
            if present and not self.count.seen_s:
                self.began_s = at_s
            self.sustained = self.count.update(present, duration_s)


@dataclass
class ChannelSummary:
    """One channel's most severe sustained verdict: what would have raised an alarm with `delay_s`.

    It does not grow with time, and a pydantic `TypeAdapter` can store it and read it back.
    """

    delay_s: float = SUSTAINED_S
    states: dict[str, _State] = field(default_factory=dict)
    onsets: dict[str, _Onset] = field(default_factory=dict)  # by condition, and by least severity
    coverage: Coverage = field(default_factory=Coverage)
    levels: MeanLevels = field(default_factory=MeanLevels)
    signal_problems: list[SignalProblem] = field(default_factory=list)
    speed_problem: str | None = None
    unchecked: dict[str, str] = field(default_factory=dict)  # at any time
    wear: Wear | None = None  # the latest
    last_assessed: str | None = None  # its state
    has_run: bool = False
    has_stopped: bool = False  # in the last window
    elapsed_s: float = 0.0
    end: datetime | None = None

    def add(self, result: Result) -> bool:
        """Whether this result is now the best of its state, so that its plots are worth keeping."""
        if self.states and not result.duration_s:
            return False  # it repeats the last window, with the models' last frames
        state = self.states.setdefault(state_of(result), _State(result))
        if is_best := _strength(result) >= _strength(state.best):
            state.best = result
        state.total_s += result.duration_s
        if result.condition != "not_assessed":
            self._count(result)
        # In the window in which the shaft comes to rest, its speed is unknown.
        self.has_stopped = result.speed_state == "stopped" or (
            self.has_run and result.speed_state == "unknown"
        )
        self.has_run = self.has_run or result.speed_state == "running"
        self.coverage.add(result)
        self.levels.add(result.levels, result.duration_s)
        self.signal_problems += [each for each in result.signal_problems if each not in self.signal_problems]
        self.speed_problem = result.speed_problem or self.speed_problem
        self.unchecked |= result.unchecked
        self.wear = result.wear or self.wear
        self.elapsed_s, self.end = self.elapsed_s + result.duration_s, result.time
        return is_best

    def evidence_state(self) -> str:
        """The state whose best result shows the verdict."""
        if flagged := self._flagged_state():
            return flagged
        healthy = "no_fault_found ok"
        if healthy in self.states and self.coverage.share >= LEAST_ASSESSED_SHARE:
            return healthy
        return self._main_unassessed_state() or self.last_assessed or "stopped"

    def result(self) -> RunResult:
        """It needs at least one result to have been added."""
        shown, share = self.states[self.evidence_state()].best, self.coverage.share
        unassessed = self._main_unassessed_state() if share < 1 else None
        fields = dict(shown) | {
            "time": self.end,
            "duration_s": self.elapsed_s,
            "levels": self.levels.levels(shown.levels.velocity_zone),
            "signal_problems": self.signal_problems,
            "speed_problem": self.speed_problem,
            "unchecked": self.unchecked,
            "wear": self.wear,
            "assessed_share": round(share, 3),
            "unassessed_reason": self.states[unassessed].best.reason if unassessed else None,
        }
        if shown.severity in ALARMING:
            onsets = self.onsets[shown.condition], self.onsets["warning"]
            fields["onset_s"] = round(next((each for each in onsets if each.sustained), onsets[0]).began_s, 3)
            return RunResult.model_validate(fields | self._at_danger(shown))
        sentences = [shown.reason]
        if shown.condition == "not_assessed" and share:
            sentences.insert(0, f"Only {share:.0%} of its running time could be judged.")
        if brief_s := sum(each.total_s for each in self.states.values() if each.best.severity in ALARMING):
            sentences.append(f"Something stood out for {brief_s:.3g} s in all, never long enough to count.")
        return RunResult.model_validate(fields | {"reason": " ".join(sentences)})

    def _count(self, result: Result) -> None:
        self.last_assessed = state_of(result)
        present: set[str] = set()
        if result.severity in ALARMING:
            present = {"warning", result.severity, result.condition}
        for name in sorted(present - self.onsets.keys()):
            self.onsets[name] = _Onset(Sustained(self.delay_s))
        for name, onset in self.onsets.items():
            onset.update(name in present, self.elapsed_s, result.duration_s)

    def _is_sustained(self, name: str) -> bool:
        return name in self.onsets and self.onsets[name].sustained

    def _flagged_state(self) -> str | None:
        flagged = {name: each for name, each in self.states.items() if each.best.severity in ALARMING}
        last = flagged.get(self.last_assessed or "")
        # A bearing's verdict rests on the seconds before its window too, so the last one has lasted already.
        # In a short record it has seen all of the signal, and names the part best.
        last_has_impacts = last and last.best.envelope.condition not in ("no_fault_found", "not_assessed")
        if last and self.has_stopped and not last.best.faults:
            last = last_has_impacts = None  # coming to rest makes a jolt of its own
        if last and last.best.faults and self.elapsed_s <= EVIDENCE_S:
            return self.last_assessed
        if not self._is_sustained("warning"):
            too_short = self.coverage.assessed_s < self.delay_s - ROUNDING_S
            if last_has_impacts or (last and too_short):
                return self.last_assessed
            if not (too_short and 2 * sum(map(_total_s, flagged.values())) > self.coverage.assessed_s):
                return None

        def weight(name: str) -> tuple[bool, bool, bool, float]:
            best = flagged[name].best
            fitting = (best.severity == "danger") == self._is_sustained("danger")
            return self._is_sustained(best.condition), best.condition in PARTS, fitting, flagged[name].total_s

        return max(flagged, key=weight)

    def _at_danger(self, shown: Result) -> dict[str, object]:
        """A part may be named at `warning`, and the danger come later, when the input is overloaded."""
        if shown.severity == "danger" or not self._is_sustained("danger"):
            return {}
        danger = max(
            (each for each in self.states.values() if each.best.severity == "danger"), key=_total_s
        ).best
        kinds = {each.kind for each in danger.findings}
        return {
            "severity": "danger",
            "level_severity": danger.level_severity,
            "findings": [*(each for each in shown.findings if each.kind not in kinds), *danger.findings],
        }

    def _main_unassessed_state(self) -> str | None:
        names = [name for name in self.states if name.startswith("not_assessed")]
        return max(names, key=lambda name: self.states[name].total_s, default=None)


class Summary:
    """The verdict on each channel of a recording, and the window that shows it best."""

    def __init__(self, file: str, delay_s: float = SUSTAINED_S) -> None:
        self._file, self._delay_s = file, delay_s
        self._channels: list[ChannelSummary] = []
        self._evidence: dict[tuple[int, str], Analysis] = {}

    def add(self, analysis: Analysis) -> None:
        self._channels = self._channels or [ChannelSummary(self._delay_s) for _ in analysis.results]
        for index, result in enumerate(analysis.results):
            if self._channels[index].add(result):
                self._evidence[index, state_of(result)] = analysis

    def results(self) -> list[FileResult]:
        return [FileResult.model_validate(dict(each.result(), file=self._file)) for each in self._channels]

    def evidence(self, channel: int) -> Analysis:
        """For plots."""
        return self._evidence[channel, self._channels[channel].evidence_state()]


def _strength(result: Result) -> tuple[bool, float]:
    """Of results that are equally strong the latest is kept, but not a short one at the end of a signal."""
    return result.duration_s > 1 - ROUNDING_S, result.faults[0].score if result.faults else 0.0


def _total_s(state: _State) -> float:
    return state.total_s
