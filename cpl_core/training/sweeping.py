"""The points of a sweep: every combination of some settings' values, each with its own folder."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cpl_core.common.errors import UserError, unknown
from cpl_core.methods.own import method_names
from cpl_core.methods.spec import own_options, require_declared
from cpl_core.own_code.reference import Reference
from cpl_core.runs.swept_folders import folder_name, swept_folders
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from cpl_core.training.defaults import setting_fields

MAX_RUNS = 100_000
# By a setting or a field of the data, its values.
Sweep = Mapping[str, Sequence[Any]]


class Point(NamedTuple):
    data: DataSpec
    settings: Settings
    folder: Path


def require_few_runs(count: int) -> None:
    if count > MAX_RUNS:
        raise UserError(f"This study has over {MAX_RUNS:,} runs, which is the limit. Split it.")


def sweep_points(
    data: DataSpec, given: Mapping[str, Any], sweep: Sweep, methods: Sequence[str | Reference], out: Path
) -> list[Point]:
    """`given` are the settings that all points share. With nothing to sweep there is one, whose folder is `out`."""
    # Only an option without a flag needs the methods' classes, and so torch.
    is_flagged = {*given, *sweep} <= {*Settings.model_fields, *DataSpec.model_fields}
    own = {} if is_flagged else own_options(methods)
    for name in sweep.keys() - (known := [*own, *Settings.model_fields, *DataSpec.model_fields]):
        raise unknown("setting to sweep", name, known)
    for name in given.keys() - {*own, *Settings.model_fields}:
        raise unknown("setting", name, [*own, *Settings.model_fields])
    for name, values in sweep.items():
        if isinstance(values, str) or not len(values):
            raise UserError(f"To sweep {name}, give a list of its values.")
    require_few_runs(math.prod(map(len, sweep.values())))
    asked, named = [], []
    for values in itertools.product(*sweep.values()):
        point = setting_fields(dict(zip(sweep, values, strict=True)))
        of_data = {name: value for name, value in point.items() if name in DataSpec.model_fields}
        spec = DataSpec.model_validate(dict(data) | of_data)
        settings = Settings.with_own(
            setting_fields(dict(given)) | {name: point[name] for name in point.keys() - of_data}
        )
        require_declared(dict(settings.set), methods)
        asked.append((spec, settings))
        title = ",".join(folder_name(f"{name}={value}") for name, value in zip(sweep, values, strict=True))
        named.append(
            (title, point | spec.model_dump(include=set(point)) | settings.model_dump(include=set(point)))
        )
    points = {
        folder: Point(*own, folder) for own, folder in zip(asked, swept_folders(out, named), strict=True)
    }
    return list(points.values())


def swept_requests(request: TrainingRequest, sweep: Sweep) -> list[TrainingRequest]:
    if not sweep:
        return [request]
    given = {name: getattr(request.settings, name) for name in request.settings.model_fields_set}
    methods, out = method_names(request.methods), Path(request.out).expanduser()
    return [
        request.model_copy(update={"data": data, "settings": settings, "out": str(folder)})
        for data, settings, folder in sweep_points(request.data, given, sweep, methods, out)
    ]
