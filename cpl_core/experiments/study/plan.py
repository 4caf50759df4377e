"""A study file, and the runs that it expands to. docs/reference/studies.md describes the file."""

import itertools
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from cpl_core.backbones import placed_settings
from cpl_core.common.errors import UserError
from cpl_core.data.builtin import BUILTIN
from cpl_core.methods.own import method_names
from cpl_core.own_code.loading import placed_reference
from cpl_core.settings import DataSpec, Device, Seed, Strict, TrainingRequest
from cpl_core.training.sweeping import require_few_runs, sweep_points


class StudyFile(Strict):
    methods: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] = (0,)
    umap: bool = False
    stack: int | None = Field(None, ge=1)
    data: DataSpec
    settings: dict[str, Any] = Field(default_factory=dict)
    # Every combination of these values is run. A key is a setting or a field of the data, such as fold.
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)


def read_study(path: Path, base: Path | None = None) -> StudyFile:
    """Paths in the file count from `base`, or else from the file's own folder."""
    try:
        study = StudyFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path.name} is not valid TOML in UTF-8: {error}.") from error
    data, builtin = study.data, BUILTIN.get(str(study.data.source))
    if base and builtin and "root" in builtin.options and not data.root:
        # `base` holds a folder for each published set, or is this one's.
        data = data.model_copy(update={"root": data.source if (base / str(data.source)).is_dir() else "."})
    methods = tuple(placed_reference(name, path.parent) for name in study.methods)
    settings = placed_settings(study.settings, path.parent)
    data = data.placed_in(base or path.parent, builtin is not None)
    return study.model_copy(update={"data": data, "methods": methods, "settings": settings})


def expand(study: StudyFile, out: Path, device: Device = "auto") -> list[TrainingRequest]:
    """One request a run. Each point of the sweep has its own folder under `out`."""
    methods, requests = method_names(study.methods), {}
    for data, settings, folder in sweep_points(
        study.data, study.settings, study.sweep, methods, out.resolve()
    ):
        for (below, fold), seed, method in itertools.product(data.each_fold().items(), study.seeds, methods):
            requests[folder / below, seed, str(method)] = TrainingRequest(
                data=fold,
                out=str(folder / below),
                methods=(method,),
                seeds=(seed,),
                settings=settings,
                device=device,
                umap=False,
                stack=study.stack,
            )
        require_few_runs(len(requests))
    return list(requests.values())
