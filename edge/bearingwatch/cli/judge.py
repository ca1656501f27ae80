"""The `judge` command."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bearingwatch.core.errors import UserError
from bearingwatch.wiring.options import BatchOptions, RecordingOptions, check_report_path, with_option_groups

if TYPE_CHECKING:
    from bearingwatch.core.motor_test import MotorTestRecord

app = typer.Typer()

EXIT_FAILED, EXIT_INVALID = 3, 4


@app.command()
@with_option_groups
def judge(
    options: RecordingOptions,
    batch: BatchOptions,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Recordings, folders or wildcards: one test each."),
    ] = None,
    motor_type: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the motor types in --config.")
    ] = None,
    json: Annotated[
        bool, typer.Option("--json", help="One test record for each file, as a line of JSON.")
    ] = False,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Give the table of -o the order tracks, not a row for each test.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Also write a report, with plots, as one file.")
    ] = None,
) -> None:
    """Say whether each motor may ship: pass, fail or invalid.

    The exit status is 0 if all pass, 3 if any fails, and else 4 if any test is invalid.
    """
    from bearingwatch.cli.batch import BatchCommand, Tabulation
    from bearingwatch.cli.result_table import printable
    from bearingwatch.tables.motor_tests import TESTS, TRACKS, track_rows
    from bearingwatch.wiring.judge import JudgedFile, RecordingJudge

    if tracks and not batch.output:
        raise UserError("--tracks shapes the table of -o, and needs that")
    if report:
        check_report_path(report)
    table = Tabulation[JudgedFile](
        TRACKS if tracks else TESTS,
        lambda each: track_rows(each.detail) if tracks and each.detail else [TESTS.row(each.record)],
        "verdict",
        motor_type,
    )
    job = partial(RecordingJudge, type_name=motor_type, with_detail=tracks or bool(report))
    command = BatchCommand(job, files, options, batch, table)
    verdicts, notes = Counter[str](), dict[str, None]()
    details = []
    for judged in command.values("Judging", needs_all=json or bool(report)):
        record = judged.record
        if report and judged.detail:
            details.append(judged.detail)
        verdicts[record.verdict] += 1
        notes |= dict.fromkeys(record.notes)
        lines = [record.model_dump_json(ensure_ascii=True)] if json else map(printable, _lines(record))
        if json or not command.is_quiet:
            print(*lines, sep="\n", flush=True)
    if not json:
        for note in notes:
            print(f"note: {printable(note)}")
        if verdicts.total() > 1 or (verdicts and command.kept):
            tally = ", ".join(f"{verdicts[each]} {each}" for each in ("pass", "fail", "invalid"))
            if command.kept:
                tally += f", besides the {command.kept:,} of an earlier run in {batch.output}"
            print(tally, file=sys.stderr)
    if report and details:
        from bearingwatch.reports.motor_test import motor_tests_report
        from bearingwatch.wiring.examine import save_report

        save_report(report, motor_tests_report(details, command.problems, command.kept))
        print(f"Wrote {report}", file=sys.stderr)
    elif report:
        command.say_unwritten(report)
    command.exit_if_incomplete()
    given = {*verdicts, *command.verdicts}  # the table also has those of a run that was resumed
    raise typer.Exit(EXIT_FAILED if "fail" in given else EXIT_INVALID if "invalid" in given else 0)


def _lines(record: "MotorTestRecord") -> list[str]:
    simulated = ", simulated" if record.source == "synthetic" else ""
    title = f"{record.verdict.upper():8}{record.motor_id} ({record.file}{simulated})"
    return [title, *(f"        {each}" for each in record.reasons)]
