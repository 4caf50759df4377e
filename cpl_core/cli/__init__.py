"""The `cpl` command. Each command imports its heavy parts only when it runs, so that --help is quick."""

import gc
import io
import sys

import typer
from pydantic import ValidationError

from cpl_core.cli import (
    app,
    audit,
    calibrate,
    check,
    compare,
    export,
    importance,
    predict,
    report,
    site,
    study,
    train,
    umap,
)
from cpl_core.cli import explain as explaining
from cpl_core.cli.console import say
from cpl_core.cli.repeats import NotingRepeats
from cpl_core.common.errors import UserError, explain

commands = typer.Typer(
    help="Train ordinal classifiers with Constrained Proxies Learning, and watch them arrange their classes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    train.train,
    compare.compare,
    report.report,
    export.export,
    predict.predict,
    explaining.explain,
    calibrate.calibrate,
    audit.audit,
    importance.importance,
    study.study,
    umap.umap,
    site.site,
    check.check,
    app.app,
):
    commands.command(cls=NotingRepeats)(command)


def main(arguments: list[str] | None = None) -> None:
    # At Python's own threshold, searching for garbage takes a third of the time that a wide table needs.
    gc.set_threshold(50_000)
    # Redirected output may have a narrow encoding, as on Windows, and tables hold Δ and users' own names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(arguments, prog_name="cpl")
    except (UserError, ValidationError, OSError, MemoryError) as error:
        say(f"Error: {explain(error)}", "red")
        sys.exit(2)
