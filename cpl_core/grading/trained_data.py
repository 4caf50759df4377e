"""Where a run's own data is. Apart from predicting, which takes the app a second to import."""

from pathlib import Path

from cpl_core.data.builtin import BUILTIN
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec


def trained_spec(run: Run) -> DataSpec:
    """How the run's data was read, with paths that hold from any folder."""
    spec = DataSpec.model_validate(run.info.data.spec)
    if spec.classes is None and spec.bins is None:
        # The run knows its order, also where the data alone leaves it open.
        spec = spec.model_copy(update={"classes": tuple(run.info.classes)})
    return spec.placed_in(Path(run.info.data.base or "."), spec.source in BUILTIN)
