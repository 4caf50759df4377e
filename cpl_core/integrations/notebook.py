"""The player and the playground in Jupyter, VS Code and Colab. viewer/source/hosts holds the other side."""

import gzip
import threading
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import pandas as pd
import traitlets

from cpl_core.common.errors import UserError, explain
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.runs.reader import Run, find_runs
from cpl_core.viewer.assets import asset
from cpl_core.viewer.palette import playground_palettes
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.selection import selection_table
from cpl_core.viewer.state import read_scene
from cpl_core.viewer.views import RunView, run_view

if TYPE_CHECKING:
    from cpl_core.grading.explaining.command import Explaining

Source = str | Path | Run
_POLL_SECONDS = 1.0


@cache
def _packed_plotly() -> bytes:
    return gzip.compress(asset("plotly.js").encode(), mtime=0)


class PlayerWidget(anywidget.AnyWidget):
    """`state` is all that the viewer has chosen, as the text after # in the app's address. It can be set."""

    _esm, _css = asset("notebook.js"), asset("notebook.css")
    _scene, _plotly = traitlets.Bytes().tag(sync=True), traitlets.Bytes().tag(sync=True)
    state = traitlets.Unicode().tag(sync=True)
    height = traitlets.Int(min=500).tag(sync=True)

    def __init__(
        self,
        paths: list[Path],
        state: str,
        height: int,
        plugins: dict[Path, Any] | None = None,
        data: Any = None,
    ) -> None:
        self._paths, self._views, self._seen = paths, list[RunView](), list[tuple[str, list[float]]]()
        self._asked, self._work = dict[str, object](), dict[Path, "Explaining"]()
        self._plugins, self._data = plugins or {}, data
        super().__init__(_scene=self._read(), _plotly=_packed_plotly(), state=state, height=height)
        self.on_msg(lambda _, asked, __: self._explain(self._views[asked["run"]].run, asked["row"]))
        if self._is_live():
            threading.Thread(target=self._follow, daemon=True).start()

    def __repr__(self) -> str:
        return f"<CPL player of {', '.join(path.name for path in self._paths)}>"

    def _is_live(self) -> bool:
        return any(status == "running" for status, _ in self._seen)

    def _read(self) -> bytes | None:
        """None if no run has changed."""
        runs = [Run(path) for path in self._paths]
        seen = [(run.status, run.epochs) for run in runs]
        if seen == self._seen:
            return None
        started = [run for run in runs if run.epochs] or runs
        self._views, self._seen = [run_view(run) for run in started], seen
        return pack_scene(self._views, {"key": "notebook", "explains": True, "asked": self._asked})

    def _explain(self, run: Run, row: int) -> None:
        from cpl_core.grading.explaining.command import Explaining

        self._asked = {"at": time.time()}
        try:
            self._work.setdefault(
                run.path, Explaining(run, self._data, self._plugins.get(run.path, ()))
            ).answer(row)
        except Exception as error:
            # What a widget's handler raises reaches no cell.
            self._asked["error"] = explain(error)
        self._seen = []
        self._scene = self._read() or self._scene

    def _follow(self) -> None:
        # A run that is deleted meanwhile leaves its last picture.
        with suppress(UserError):
            while self.comm is not None and self._is_live():
                time.sleep(_POLL_SECONDS)
                self._scene = self._read() or self._scene

    @property
    def selection(self) -> pd.DataFrame:
        """The lassoed samples: their id, class, split and cells, and each run's prediction at the shown epoch."""
        views = self._views
        return selection_table(views, read_scene(self.state, views))


def show(
    runs: Source | Iterable[Source], *, state: str = "", height: int = 620, data: Any = None
) -> PlayerWidget:
    """The player as a notebook widget. It follows a run that is still training.

    Args:
        runs: Runs, or folders that hold them. The first eight are played.
        state: What is chosen at first, as the text after # in the app's address.
        height: In pixels.
        data: The runs' training data, if that has moved or was in memory. Explaining a sample needs it.

    Returns:
        The widget. Its `selection` is a DataFrame of the selected samples.

    Example:
        show("runs/wine", state="epoch=11&view=umap")
    """
    paths, plugins = list[Path](), dict[Path, Any]()
    for source in [runs] if isinstance(runs, str | Path | Run) else runs:
        found, broken = ([source], []) if isinstance(source, Run) else find_runs(source)
        if not found:
            raise UserError(broken[0].message if broken else f"There is no run in {source}. Check the path.")
        paths += [run.path.resolve() for run in found]
        plugins |= {run.path.resolve(): run.plugins for run in found}
    if not paths:
        raise UserError("There are no runs to show.")
    if len(paths) > MAX_RUNS_IN_SCENE:
        warnings.warn(f"This shows the first {MAX_RUNS_IN_SCENE} of {len(paths)} runs.", stacklevel=2)
    return PlayerWidget(paths[:MAX_RUNS_IN_SCENE], state.rpartition("#")[2], height, plugins, data)


class PlaygroundWidget(anywidget.AnyWidget):
    """`state` is the set-up, as the text after # in the playground's address. It can be set."""

    _esm, _css = asset("notebook-playground.js"), asset("notebook.css")
    _palettes = traitlets.Dict(playground_palettes()).tag(sync=True)
    state = traitlets.Unicode().tag(sync=True)
    height = traitlets.Int(min=560).tag(sync=True)

    def __repr__(self) -> str:
        return "<CPL playground>"


def playground(state: str = "", *, height: int = 620) -> PlaygroundWidget:
    """The playground as a notebook widget. It trains in the browser, and not in the kernel.

    Args:
        state: The set-up to start from: a playground's address, or its text after #.
        height: In pixels.

    Returns:
        The widget. Its `state` follows what is changed in it.

    Example:
        playground("data=rings&a=coral")
    """
    return PlaygroundWidget(state=state.rpartition("#")[2], height=height)
