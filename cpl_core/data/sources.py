"""DATA, as the commands take it, to a data set."""

from importlib import import_module
from pathlib import Path

import pandas as pd

from cpl_core.data.arrays import read_arrays
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.classes import assign_classes
from cpl_core.data.dataset import Dataset, Samples
from cpl_core.data.folders import read_class_folders
from cpl_core.data.splits import PARTS, TEST, VAL
from cpl_core.data.table_files import TABLE_SUFFIXES
from cpl_core.data.tables import read_table_samples
from cpl_core.errors import UserError, listed
from cpl_core.settings import DataSpec

_TABLE_OPTIONS = {"label", "group", "split_column", "id_column", "drop", "decimal", "encoding", "sheet"}


def existing_path(source: str) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise UserError(
            f"There is no file or folder {source!r}. Check the path, or use one of {listed(BUILTIN)}."
        )
    return path


def _check_options(spec: DataSpec, kind: str, known: set[str]) -> None:
    """An option that would do nothing is refused: an ignored --group would leak without a word."""
    idle = spec.model_dump(exclude_defaults=True).keys() - known - {"source", "classes", "bins"}
    if idle:
        flags = ", ".join("--" + name.replace("_", "-") for name in sorted(idle))
        raise UserError(f"{flags} does not apply to {kind}. Leave it out.")


def read_samples(spec: DataSpec) -> Samples:
    if spec.source in BUILTIN:
        _check_options(spec, f"the built-in set {spec.source!r}", set(BUILTIN[spec.source].options))
        return import_module(f"cpl_core.data.builtin.{spec.source.replace('-', '_')}").read(spec)
    path = existing_path(spec.source)
    if path.is_dir():
        _check_options(spec, "a folder of images (a table that names the images can take it)", set())
        return read_class_folders(path)
    if path.suffix.lower() == ".npz":
        _check_options(spec, "an .npz", {"label"})
        return read_arrays(path, spec.label)
    if path.suffix.lower() in TABLE_SUFFIXES:
        _check_options(spec, "a table", _TABLE_OPTIONS | {"images", "image_column"})
        return read_table_samples(path, spec)
    raise UserError(
        f"{path.name} is not a kind of file that can be read. Save it as {', '.join(TABLE_SUFFIXES)} or .npz."
    )


def load_dataset(spec: DataSpec) -> Dataset:
    """Its `samples.notes` say what was dropped and what looks wrong."""
    samples = read_samples(spec)
    assert samples.grades is not None
    classes, labels = assign_classes(
        samples.grades, spec.classes or samples.classes, spec.bins, samples.notes
    )
    if samples.parts is not None:
        for part in (VAL, TEST):
            if part not in samples.parts:
                samples.notes.append(
                    f"The split has no {PARTS[part]} part, so one is cut from its training part."
                )
        if samples.groups is not None:
            straddling = int((pd.Series(samples.parts).groupby(samples.groups).nunique() > 1).sum())
            if straddling:
                samples.notes.append(f"{straddling:,} groups lie on more than one side of the given split.")
    return Dataset(samples, classes, labels)
