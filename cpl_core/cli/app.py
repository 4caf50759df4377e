import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from cpl_core.common.errors import UserError
from cpl_core.common.locations import APP


def app(
    folder: Annotated[
        Path | None, typer.Argument(help="Show the runs in this folder, beside the demos.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="Listen on this port. The default is 8501, or the next free one."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
) -> None:
    """Open the app to watch runs, take the lesson or train. Only this machine can reach it."""
    if folder:
        if not folder.is_dir():
            raise UserError(f"There is no folder {folder}. Check the path, or make the folder first.")
        os.environ["CPL_RUNS_DIR"] = str(folder.resolve())
    from streamlit.web.cli import main as streamlit

    flags = [*([f"--server.port={port}"] if port else []), *([] if browser else ["--server.headless=true"])]
    sys.exit(streamlit(["run", str(APP / "main.py"), *flags], prog_name="streamlit"))
