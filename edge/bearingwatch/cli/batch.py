"""What `analyze` and `judge` share: finding the files, the progress bar, the table, and what was not done."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import typer

from bearingwatch.cli.progress import progress_bar
from bearingwatch.cli.result_table import printable
from bearingwatch.core.errors import UserError
from bearingwatch.tables.files import check_table_path, write_table
from bearingwatch.tables.table import Cell, Row, Table
from bearingwatch.wiring.batch import Batch
from bearingwatch.wiring.batch_files import batch_files
from bearingwatch.wiring.checkpoint import Checkpoint
from bearingwatch.wiring.fingerprints import fingerprints_of, settings_digest
from bearingwatch.wiring.jobs import BatchFile, Job, T
from bearingwatch.wiring.options import BatchOptions, RecordingOptions

MOST_PRINTED = 100  # files; the results of more are left to the table, if there is one


@dataclass(frozen=True)
class Tabulation(Generic[T]):
    """How a job's values become the rows of `-o`."""

    table: Table[Any]
    rows: Callable[[T], Iterable[Row]]
    verdict: str  # the column that sums a row up
    settings: object = None  # whatever besides the recording options changes the rows


class BatchCommand(Generic[T]):
    """One run of a job over the files of a command line."""

    def __init__(
        self,
        job: Job[T],
        names: Sequence[str] | None,
        options: RecordingOptions,
        batch: BatchOptions,
        tabulation: Tabulation[T] | None = None,
    ) -> None:
        if batch.output:
            check_table_path(batch.output)
        elif batch.resume:
            raise UserError("--resume carries on from a table; name it with -o")
        if batch.jobs and batch.scheduler:
            raise UserError("give --jobs or --scheduler, not both")
        self._options, self._settings, self._tabulation = options, batch, tabulation
        self._batch = Batch(job, options, batch.jobs, batch.scheduler)
        self._files = batch_files(names or (), batch.manifest, batch.output)
        self.work = self._batch.work
        self.is_quiet = bool(batch.output) and len(self._files) > MOST_PRINTED
        self.problems: list[str] = []
        self.kept = 0  # files that an earlier run did, whose values are not given again
        self.verdicts = Counter[Cell]()  # of the table's rows, with those kept from an earlier run

    def values(self, label: str, needs_all: bool = False) -> Iterator[T]:
        """The job's value for each file that it does, in order. Then it writes the table.

        Files that an interrupted run did are not done again, unless the caller `needs_all` the values.
        """
        if self._settings.output and self._tabulation:
            yield from self._tabulated(label, self._settings.output, self._tabulation, needs_all)
        else:
            yield from (value for _, value in self._run(label, self._files))

    def say_unwritten(self, report: Path) -> None:
        """With no values there is no report, and an older one must not be taken for it."""
        if self.kept:
            _say(f"{report} was not written: no file was done anew. Leave out --resume to report them all.")

    def exit_if_incomplete(self) -> None:
        if self.problems:
            if (count := len(self._files)) > 1:
                _say(f"error: {len(self.problems):,} of {count:,} files were not analysed")
            raise typer.Exit(2)

    def _run(self, label: str, files: Sequence[BatchFile]) -> Iterator[tuple[int, T]]:
        with (
            progress_bar(label, len(files)) as progress,
            closing(self._batch.run(files, progress)) as outcomes,
        ):
            for place, outcome in enumerate(outcomes):
                if outcome.value is None:
                    self.problems.append(printable(outcome.problem or ""))
                    _say(f"error: {self.problems[-1]}")
                else:
                    yield place, outcome.value

    def _tabulated(self, label: str, output: Path, tabulation: Tabulation[T], needs_all: bool) -> Iterator[T]:
        settings = repr([tabulation.table.names, tabulation.settings, settings_digest(self._options)])
        fingerprints = list(fingerprints_of(self._files, settings))
        with closing(Checkpoint(output, tabulation.table)) as checkpoint:
            try:
                if self._settings.resume and output.exists():
                    checkpoint.take_from(output)
                done = checkpoint.fingerprints() if self._settings.resume or not needs_all else set()
                left = [place for place, each in enumerate(fingerprints) if each not in done]
                self.kept = len(fingerprints) - len(left)
                if kept := self.kept:
                    _say(f"Resuming: {kept:,} of {len(fingerprints):,} files were done by an earlier run.")
                for place, value in self._run(label, [self._files[each] for each in left]):
                    checkpoint.add(fingerprints[left[place]], tabulation.rows(value))
                    yield value
                if len(self.problems) < len(self._files):  # else an earlier table is worth more
                    self._write(output, checkpoint.table, checkpoint.rows(fingerprints), tabulation.verdict)
            except BaseException:
                if checkpoint.fingerprints():
                    _say(
                        f"What is done is kept in {checkpoint.path}. The same command carries on from there."
                    )
                else:
                    checkpoint.discard()
                raise
            if len(self.problems) < len(self._files) or not checkpoint.fingerprints():
                checkpoint.discard()

    def _write(self, output: Path, table: Table[Any], rows: Iterable[Row], verdict: str) -> None:
        column = table.names.index(verdict)

        def counted(row: Row) -> Row:
            self.verdicts[row[column]] += 1
            return row

        count = write_table(output, table, map(counted, rows))
        tally = ", ".join(f"{number:,} {name}" for name, number in self.verdicts.most_common())
        _say(f"Wrote {output}: {count:,} {'row' if count == 1 else 'rows'} ({tally})")


def _say(text: str) -> None:
    print(text, file=sys.stderr)
