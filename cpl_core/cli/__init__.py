"""The `cpl` command. Each command imports its heavy parts only when it runs, so that --help is quick."""

import io
import sys
from collections.abc import Callable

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
from cpl_core.cli.help import METHOD_NAMES, Command
from cpl_core.common.errors import UserError, explain
from cpl_core.common.garbage import collect_seldom

commands = typer.Typer(
    help="Train ordinal classifiers with Constrained Proxies Learning, and watch them arrange their classes.\n\n"
    "To look around, run cpl app. To learn a command, run it with --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start here": [app.app, train.train, compare.compare, predict.predict],
    "Read and share results": [report.report, export.export, site.site],
    "Look into a model and its data": [explaining.explain, importance.importance, audit.audit],
    "Now and then": [study.study, calibrate.calibrate, umap.umap, check.check],
}
for panel, functions in _PANELS.items():
    for function in functions:
        epilog = METHOD_NAMES if function in (train.train, compare.compare, audit.audit) else None
        commands.command(cls=Command, rich_help_panel=panel, epilog=epilog)(function)


def main(arguments: list[str] | None = None) -> None:
    collect_seldom()
    # Redirected output may have a narrow encoding, as on Windows, and tables hold Δ and users' own names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(arguments, prog_name="cpl")
    except (UserError, ValidationError, OSError, MemoryError) as error:
        say(f"Error: {explain(error)}", "red")
        sys.exit(2)
