"""The folder that holds one bench's state, and the lock that keeps a second service out of it."""

import hashlib
import os
import re
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from bearingwatch.core.errors import UserError

MB = 1_000_000


def file_name(text: str) -> str:
    """A user's name as a file's, on any system. Different names stay different, whatever the letter case."""
    plain = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:40]
    if plain == text and not re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", text):  # devices, on Windows
        return text
    return f"{plain}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:10]}"


class StateFolder:
    """`<root>/<bench>/<source>/`, locked until it is closed.

    A run that starts `afresh` has a folder beside that one, which it empties. So it harms no kept state.
    """

    def __init__(self, root: Path, bench: str, source: str, afresh: bool = False) -> None:
        self.path = root.absolute() / file_name(bench) / (f"{source}-latest" if afresh else source)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # SQLite's lock works on every system, and goes with its process however that ends.
            self._lock = sqlite3.connect(self.path / "lock", timeout=1.0, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"{self.path}: cannot keep state here ({error}); choose another --state-dir"
            ) from error
        try:
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self._lock.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise UserError(f"{self.path}: cannot keep state here ({error})") from error
            raise UserError(
                f"{self.path}: this state folder is in use by another running service; "
                "stop that one, or give this one its own --bench or --state-dir"
            ) from error
        if afresh:
            self._empty()

    def free_bytes(self) -> int:
        try:
            return shutil.disk_usage(self.path).free
        except OSError:
            return 0

    def used_bytes(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(OSError):  # a capture may be pruned meanwhile
                    total += Path(folder, name).stat().st_size
        return total

    def close(self) -> None:
        self._lock.close()

    def _empty(self) -> None:
        try:
            for path in self.path.iterdir():
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.name != "lock":
                    path.unlink()
        except OSError as error:
            self.close()
            raise UserError(f"{self.path}: cannot clear the last run's state ({error})") from error
