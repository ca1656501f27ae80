"""A plain file for what the journal's database refuses, so that a stop or a crash does not lose it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bearingwatch.core.files import write_whole
from bearingwatch.core.messages import Record
from bearingwatch.storage.journal_file import Kind


class _Contents(BaseModel):
    version: int = 1
    records: dict[str, list[str]] = {}  # as JSON, by stream
    state: dict[str, str | None] = {}


class JournalSpill:
    """`unstored.json` in the state folder. It exists only while the database is behind."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "unstored.json"
        self.in_use = self._path.exists()

    def read(self, kinds: Iterable[Kind]) -> tuple[list[Record], dict[str, str | None]]:
        """The records and the state that the last run left."""
        with suppress(FileNotFoundError, ValidationError):
            left = _Contents.model_validate_json(self._path.read_bytes())
            texts = ((kind, text) for kind in kinds for text in left.records.get(kind.stream, ()))
            return [kind.model_validate_json(text) for kind, text in texts], left.state
        return [], {}

    def write(self, records: Mapping[Kind, Sequence[Record]], state: Mapping[str, str | None]) -> None:
        """Replace what it holds. With nothing to hold, the file is removed."""
        texts = {
            kind.stream: [each.model_dump_json() for each in of_kind] for kind, of_kind in records.items()
        }
        if state or any(texts.values()):
            write_whole(self._path, _Contents(records=texts, state=dict(state)).model_dump_json())
            self.in_use = True
        elif self.in_use:
            self._path.unlink(missing_ok=True)
            self.in_use = False
