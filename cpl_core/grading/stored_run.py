"""What every use of a stored run starts from. It is quick to import, so the app's pages can ask it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cpl_core.common.errors import UserError
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.in_memory import spec_fields
from cpl_core.runs.reader import Run, open_run
from cpl_core.settings import DataSpec


def as_run(run: str | Path | Run) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def require_model(run: Run) -> None:
    run.check_seal()
    if not run.info.kind:
        raise UserError(
            f"{run.path} was recorded from your own loop, so it holds no model. Predict with yours."
        )
    if run.progress.status == "running":
        raise UserError(
            f"{run.path} has not finished training. Run its cpl train command again to finish it."
        )


def trained_spec(run: Run) -> DataSpec:
    """How the run's data was read, with paths that hold from any folder."""
    spec = DataSpec.model_validate(run.info.data.spec)
    if spec.classes is None and spec.bins is None:
        # The run knows its order, also where the data alone leaves it open.
        spec = spec.model_copy(update={"classes": tuple(run.info.classes)})
    return spec.placed_in(Path(run.info.data.base or "."), spec.source in BUILTIN)


def new_spec(run: Run, data: Any, options: Mapping[str, Any]) -> DataSpec:
    return DataSpec(**spec_fields(data, dict(options), as_tensors=run.info.kind == "tensors"))
