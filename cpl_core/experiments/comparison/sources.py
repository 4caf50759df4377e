"""The data sets of a comparison, by name."""

from collections.abc import Sequence
from pathlib import Path

from cpl_core.common.errors import UserError, listed
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.tables.files import TABLE_SUFFIXES, open_table
from cpl_core.experiments.study.task import dataset_of
from cpl_core.runs.swept_folders import folder_key
from cpl_core.settings import DataSpec


def _own_options(specs: Sequence[DataSpec]) -> list[DataSpec]:
    """Where tables share one command, an option that names a column goes to those that have it. Some table must."""
    columns = {
        spec: {
            name.casefold() for name in open_table(path, spec.encoding, spec.sheet, spec.header).cells.columns
        }
        for spec in specs
        if (spec.drop or spec.show_columns or spec.missing)
        and (path := Path(str(spec.source))).suffix.lower() in TABLE_SUFFIXES
        and path.is_file()
    }
    anywhere = set().union(*columns.values())

    def applies(name: str, spec: DataSpec) -> bool:
        return name.strip().casefold() in columns.get(spec, ()) or name.strip().casefold() not in anywhere

    return [
        spec.model_copy(
            update={
                "drop": tuple(name for name in spec.drop if applies(name, spec)),
                "show_columns": tuple(name for name in spec.show_columns if applies(name, spec)),
                "missing": tuple(entry for entry in spec.missing if applies(entry.rpartition("=")[0], spec)),
            }
        )
        for spec in specs
    ]


def named_specs(asked: Sequence[DataSpec], study_id: str, folds: int) -> dict[str, DataSpec]:
    """A name is the file's stem. Files that share one also get their folder's name."""
    placed = list(dict.fromkeys(spec.placed_in(Path.cwd(), spec.source in BUILTIN) for spec in asked))
    specs = [
        spec.model_copy(update={"folds": folds}) for spec in (_own_options(placed) if placed[1:] else placed)
    ]
    for spec in specs:
        try:
            dataset_of(spec, study_id)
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
        f"{Path(str(spec.source)).parent.name}/{stem}" if stems.count(stem) > 1 else stem
        for spec, stem in zip(specs, stems, strict=True)
    ]
    if len(set(map(folder_key, names))) < len(names):
        raise UserError(f"The data sets need different names, but they are {listed(names)}. Rename a file.")
    return dict(zip(names, specs, strict=True))
