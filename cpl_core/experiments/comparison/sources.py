"""The data sets of a comparison, by name."""

from collections.abc import Sequence
from pathlib import Path

from cpl_core.common.errors import UserError, listed
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.tables.files import TABLE_SUFFIXES, open_table
from cpl_core.experiments.workers.readings import dataset_of
from cpl_core.runs.swept_folders import folder_key
from cpl_core.settings import DataSpec


def _column_names(spec: DataSpec) -> set[str]:
    """Empty where it is no table, or where no option asks for a column."""
    path = Path(str(spec.source))
    if (
        (spec.drop or spec.show_columns or spec.missing)
        and path.suffix.lower() in TABLE_SUFFIXES
        and path.is_file()
    ):
        return set(map(str.casefold, open_table(path, spec.encoding, spec.sheet, spec.header).cells.columns))
    return set()


def _without_columns(spec: DataSpec, absent: set[str]) -> DataSpec:
    def applies(name: str) -> bool:
        return name.strip().casefold() not in absent

    options = {name: tuple(filter(applies, getattr(spec, name))) for name in ("drop", "show_columns")}
    options["missing"] = tuple(entry for entry in spec.missing if applies(entry.rpartition("=")[0]))
    return spec.model_copy(update=options)


def named_specs(asked: Sequence[DataSpec], command_id: str, folds: int) -> dict[str, DataSpec]:
    """A name is the file's stem. Files that share one also get their folder's name."""
    placed = list(dict.fromkeys(spec.placed_in(Path.cwd(), spec.source in BUILTIN) for spec in asked))
    if len(placed) > 1:
        # An option that names a column goes to the tables that have it. Some table must.
        columns = {spec: _column_names(spec) for spec in placed}
        anywhere = set().union(*columns.values())
        placed = [_without_columns(spec, anywhere - own) for spec, own in columns.items()]
    specs = [spec.model_copy(update={"folds": folds}) for spec in placed]
    for spec in specs:
        try:
            dataset_of(spec, command_id)
        except UserError as error:
            if len(specs) == 1:
                raise
            raise UserError(f"{Path(str(spec.source)).name}: {error}") from error
    paths = [Path(str(spec.source)) for spec in specs]
    stems = [
        str(spec.source) if spec.in_memory else path.name if path.is_dir() else path.stem
        for spec, path in zip(specs, paths, strict=True)
    ]
    names = [
        f"{path.parent.name}/{stem}" if stems.count(stem) > 1 else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    if len(set(map(folder_key, names))) < len(names):
        raise UserError(f"The data sets need different names, but they are {listed(names)}. Rename a file.")
    return dict(zip(names, specs, strict=True))
