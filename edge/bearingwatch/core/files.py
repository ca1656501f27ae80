"""Writes a file so that it is never found half written."""

import os
from pathlib import Path


def write_whole(path: Path, text: str | bytes) -> None:
    """After a power cut the file holds either all of the old text or all of the new."""
    partial = path.with_name(f"{path.name}.part")
    with partial.open("wb") as file:
        file.write(text.encode() if isinstance(text, str) else text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
