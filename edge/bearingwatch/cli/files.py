"""The commands on recordings: `analyze` and `fetch`."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from bearingwatch.cli.progress import progress_bar
from bearingwatch.core.errors import UserError
from bearingwatch.wiring.options import BatchOptions, RecordingOptions, check_report_path, with_option_groups

if TYPE_CHECKING:
    from bearingwatch.core.results import FileResult
    from bearingwatch.reports.files import ChannelReport

app = typer.Typer()


@app.command()
@with_option_groups
def analyze(
    options: RecordingOptions,
    batch: BatchOptions,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE...", help="Recordings, folders or wildcards.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="One line of JSON for each file and channel.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Also write a report, with plots, as one file.")
    ] = None,
    each_second: Annotated[
        bool, typer.Option("--each-second", help="Give the table of -o a row for each second and channel.")
    ] = False,
    series: Annotated[
        bool, typer.Option("--series", help="The files, in order, are snapshots of one machine's life.")
    ] = False,
    interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Between snapshots; else the files' own times.")
    ] = None,
) -> None:
    """Give a verdict for each file and channel, with no service."""
    from bearingwatch.cli.batch import BatchCommand, Tabulation
    from bearingwatch.cli.result_table import print_results
    from bearingwatch.tables.results import FILE_RESULTS, FILE_SECONDS
    from bearingwatch.wiring.analyst import Analyst, FileAnalysis
    from bearingwatch.wiring.examine import write_report

    if report:
        check_report_path(report)
    if each_second and (series or not batch.output):
        raise UserError("--each-second shapes the table of -o; it needs that, and takes no --series")
    if series:
        from bearingwatch.cli.series import analyze_series

        if not files or batch.manifest or batch.scheduler or batch.resume:
            raise UserError("name the files of a --series; it takes no --manifest, --scheduler or --resume")
        analyze_series(files, options, batch, interval, json, report)
        return
    if interval is not None:
        raise UserError("--interval is the time between the snapshots of a --series")
    table = Tabulation[FileAnalysis](FILE_RESULTS, lambda each: FILE_RESULTS.rows(each.results), "severity")
    if each_second:
        table = Tabulation(FILE_SECONDS, lambda each: each.seconds, "severity")
    job = partial(Analyst, for_report=report is not None, each_second=each_second)
    command = BatchCommand(job, files, options, batch, table)
    results: list[FileResult] = []
    reports: list[ChannelReport] = []
    for analysis in command.values("Analysing", needs_all=json or report is not None):
        reports += analysis.reports
        if json:
            print(
                *(each.model_dump_json(ensure_ascii=True) for each in analysis.results), sep="\n", flush=True
            )
        elif not command.is_quiet:
            results += analysis.results
    if results:
        print_results(results)
    if report and reports:
        analyst = cast(Analyst, command.work)
        write_report(report, reports, command.problems, options, analyst.config, analyst.models, command.kept)
        print(f"Wrote {report}", file=sys.stderr)
    elif report:
        command.say_unwritten(report)
    command.exit_if_incomplete()


class DataSet(StrEnum):
    """The public data sets that `fetch` can download."""

    cwru = "cwru"


@app.command()
def fetch(
    data_set: Annotated[DataSet, typer.Argument(help="The Case Western Reserve University bearing records.")],
    record: Annotated[
        list[int] | None, typer.Option(metavar="NUMBER", help="Only this record, such as 130. Repeatable.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to; the user's cache if not given.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(envvar="BEARINGWATCH_CWRU_URL", help="A mirror's folder; else the publisher's."),
    ] = None,
) -> None:
    """Download public recordings, check them, and print their folder."""
    from bearingwatch_simulator.cwru import catalogue
    from bearingwatch_simulator.fetch import PUBLISHER_URL, cache_folder, fetch_cwru

    numbers, folder = list(dict.fromkeys(record or catalogue())), to or cache_folder()
    if unknown := [each for each in numbers if each not in catalogue()]:
        raise UserError(f"--record {unknown[0]} is not one of {', '.join(map(str, catalogue()))}")
    if url and not url.startswith(("http://", "https://")):
        raise UserError("--url must start with http:// or https://")
    with progress_bar("Fetching", len(numbers)) as progress:
        problems = fetch_cwru(numbers, folder, url or PUBLISHER_URL, progress)
    if problems:
        print(*(f"error: {each}" for each in problems), sep="\n", file=sys.stderr)
        print("Run it again to fetch what is still missing.", file=sys.stderr)
        raise typer.Exit(1)
    print(
        f"{len(numbers)} records, from the Case Western Reserve University Bearing Data Center:",
        file=sys.stderr,
    )
    print(folder)
