"""The baselines that the service has learned: for each unit or type, the present one and the one before."""

from pathlib import Path

from bearingwatch.core.files import write_whole
from bearingwatch.detectors.levels.baseline import Baseline
from bearingwatch.storage.state_folder import file_name


class BaselineStore:
    """A folder of baselines, each of which belongs to one `owner`: a unit or a type."""

    def __init__(self, folder: Path, owner: str) -> None:
        self._folder, self._owner = folder, owner

    def path(self, name: str | None) -> Path:
        return self._folder / ("unnamed.json" if name is None else f"{self._owner}-{file_name(name)}.json")

    def previous_path(self, name: str | None) -> Path:
        return self._folder / "previous" / self.path(name).name

    def newest_path(self) -> Path | None:
        """Of whichever unit."""
        return max(self._folder.glob("*.json"), key=lambda path: path.stat().st_mtime, default=None)

    def save(self, name: str | None, baseline: Baseline) -> Path:
        self._replace(name, baseline.to_text())
        return self.path(name)

    def go_back(self, name: str | None) -> None:
        """The present baseline and the previous one change places. Either may be absent."""
        self._replace(name, _read(self.previous_path(name)))

    def _replace(self, name: str | None, text: str | None) -> None:
        path, previous = self.path(name), self.previous_path(name)
        previous.parent.mkdir(parents=True, exist_ok=True)
        present = _read(path)
        # In this order, so that a crash in between leaves the present one in place.
        _write_or_remove(previous, present)
        _write_or_remove(path, text)


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def _write_or_remove(path: Path, text: str | None) -> None:
    if text:
        write_whole(path, text)
    else:
        path.unlink(missing_ok=True)
