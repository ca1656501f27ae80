"""One channel through a series of snapshots: where it changed, and how it stands at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bearingwatch.core.results import FileResult
from bearingwatch.core.wear import Wear, hours_in_words, wear_in_words
from bearingwatch.reports.trend import PlotPoint, fault_onset


@dataclass(frozen=True)
class ChannelLife:
    """A channel's results, in the order of the series."""

    channel: str
    results: list[FileResult]

    @property
    def running(self) -> list[FileResult]:
        """Its results but for those of a stopped rig."""
        return [each for each in self.results if each.unassessed_cause != "stopped"]

    @property
    def wear(self) -> Wear | None:
        """The last that is known. It is stale, and gives no forecast, if the rig may have run since."""
        has_run = False
        for result in reversed(self.results):
            if wear := result.wear:
                return wear.model_copy(update={"stale": True, "hours_to_limit": None}) if has_run else wear
            has_run |= result.unassessed_cause != "stopped"
        return None

    def milestones(self) -> dict[str, FileResult]:
        """The first snapshot of each kind, for those that it has reached, in the order of time."""
        stages = [each.wear and each.wear.stage for each in self.results]
        places = {
            "Fault found from": fault_onset([PlotPoint.of(each) for each in self.results]),
            "Wear first growing": stages.index("growing") if "growing" in stages else None,
            "First danger": next(
                (n for n, each in enumerate(self.results) if each.severity == "danger"), None
            ),
        }
        reached = sorted((place, name) for name, place in places.items() if place is not None)
        return {name: self.results[place] for place, name in reached}

    def sentences(self, names: Mapping[str, str]) -> list[str]:
        """`names` gives each file's short name."""
        sentences = [wear_in_words(self.wear)] if self.wear else ["It was never seen to run."]
        for name, result in self.milestones().items():
            hours = result.wear and result.wear.running_hours
            sentences.append(
                f"{name}: {names[result.file]}{f', after {hours_in_words(hours)}' if hours else ''}."
            )
        return sentences


def channel_lives(results: Sequence[FileResult]) -> list[ChannelLife]:
    """A channel whose name changes with each file is known by its place in the file, and its first name."""
    files: list[list[FileResult]] = []
    for result in results:
        if files and files[-1][0].file == result.file and all(result.channel != n.channel for n in files[-1]):
            files[-1].append(result)
        else:
            files.append([result])
    lives: list[ChannelLife] = []
    known: dict[str, ChannelLife] = {}
    for previous, file in zip([[], *files], files, strict=False):
        if len(file) == len(previous) and not any(each.channel in known for each in file):
            known |= {new.channel: known[old.channel] for old, new in zip(previous, file, strict=True)}
        for result in file:
            if result.channel not in known:
                known[result.channel] = ChannelLife(result.channel, [])
                lives.append(known[result.channel])
            known[result.channel].results.append(result)
    return lives
