"""DATA, as the commands take it, to a data set."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.arrays import Arrays, read_npz
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.class_order import stored_order
from cpl_core.data.classes import assign_classes
from cpl_core.data.codes import Codes
from cpl_core.data.copies.sets import firsts
from cpl_core.data.dataset import Dataset
from cpl_core.data.images.folders import read_class_folders
from cpl_core.data.images.levels import depth_notes
from cpl_core.data.images.sets import Images
from cpl_core.data.ledger import check_accounts, from_file
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TEST, TRAIN, given_split_notes, untrained_note
from cpl_core.data.tables.files import TABLE_SUFFIXES
from cpl_core.data.tables.giveaways import giveaway_notes
from cpl_core.data.tables.samples import read_table_samples
from cpl_core.own_code.reference import Reference
from cpl_core.settings import DataSpec

_OF_GRADES = {"label", "rater", "counts"}
_OF_INPUTS = {"drop", "with_columns", "decimal", "text_column", "image_column", "images", "test_images"}
_OF_FRAMES = _OF_GRADES | _OF_INPUTS | {"group", "split_column", "id_column", "weight_column", "show_columns"}
# By the form of the data: its title, and the options that it takes besides those that any form does.
_FORMS = {
    "table": ("a table", _OF_FRAMES | {"encoding", "sheet", "header"}),
    "frame": ("a DataFrame", _OF_FRAMES),
    "folder": ("a folder of images (a table that names the images can take it)", {"label_pattern"}),
    ".npz": ("an .npz", {"label", "weight_column"}),
    "arrays": ("arrays or a Dataset", set()),
}


def existing_path(source: object) -> Path:
    if not (path := Path(str(source)).expanduser()).exists():
        raise UserError(
            f"There is no file or folder {str(source)!r}. Check the path, or use one of {listed(BUILTIN)}."
        )
    return path


def form_of(source: str | Reference) -> str:
    """A key of `_FORMS`, or "built-in", or "file" for any other."""
    if isinstance(source, Reference):
        return "arrays" if isinstance(source.value, Arrays) else "frame"
    if source in BUILTIN:
        return "built-in"
    if (path := existing_path(source)).is_dir():
        return "folder"
    suffix = path.suffix.lower()
    return "table" if suffix in TABLE_SUFFIXES else ".npz" if suffix == ".npz" else "file"


def _check_options(spec: DataSpec, kind: str, known: set[str]) -> None:
    """An option that would do nothing is refused: an ignored --group would leak without a word."""
    idle = spec.model_dump(exclude_defaults=True).keys() - known - {"source", "classes", "bins"}
    if idle:
        flags = ", ".join("--" + name.replace("_", "-") for name in sorted(idle))
        raise UserError(f"{flags} does not apply to {kind}. Leave it out.")


def read_samples(spec: DataSpec) -> Samples:
    if spec.folds is None:
        return accounted(_read(spec))
    samples = accounted(_read(spec.model_copy(update={"folds": None, "fold": None})))
    if samples.parts is not None or samples.shares:
        samples.notes.append("The folds are dealt from all samples, so the data's own split is set aside.")
    return replace(samples, parts=None, shares=None)


def accounted(samples: Samples) -> Samples:
    """The same samples, once every row or file that their reader found is known to be used or reported."""
    if samples.found is not None:
        check_accounts(samples.found, len(samples.inputs), samples.notes)
    return samples


def _check_test(spec: DataSpec, test: str | Reference, form: str) -> None:
    if spec.in_memory or isinstance(test, Reference):
        if type(spec.held_test) is not type(spec.held):
            raise UserError("test= must be data of the same kind as that which trains, and both in memory.")
        return
    # Whole, since a test folder may be called like a built-in set.
    path = existing_path(test).absolute()
    if spec.split_column or form_of(str(path)) != form or path.samefile(existing_path(spec.source)):
        raise UserError(f"--test must be another {form}, and takes the place of --split-column.")


def _read(spec: DataSpec) -> Samples:
    form, name = form_of(spec.source), str(spec.source)
    if form == "built-in":
        _check_options(spec, f"the built-in set {name!r}", set(BUILTIN[name].options))
        return import_module(f"cpl_core.data.builtin.{name.replace('-', '_')}").read(spec)
    if form == "file":
        advice = f"Save it as {', '.join(TABLE_SUFFIXES)} or .npz."
        raise UserError(f"{Path(name).name} is not a kind of file that can be read. {advice}")
    if spec.test:
        _check_test(spec, spec.test, form)
    elif spec.test_images:
        raise UserError("--test-images needs --test, the table that names them.")
    title, options = _FORMS[form]
    _check_options(spec, title, options | {"missing", "test"})
    if form in ("table", "frame"):
        return read_table_samples(spec)
    samples = _read_part(spec.source, spec, spec.weight_column, Codes())
    if not spec.test:
        return samples
    name = "test" if spec.in_memory else existing_path(spec.test).name
    return _joined(samples, _read_part(spec.test, spec, None, samples.codes), name)


def _read_part(source: str | Reference, spec: DataSpec, weights: str | None, codes: Codes) -> Samples:
    """A folder or arrays. `codes` hold where these name none of their own."""
    if isinstance(source, Reference):
        name, arrays = str(source), source.value
    elif (path := existing_path(source)).is_dir():
        return read_class_folders(path, spec)
    elif isinstance(spec.label, tuple):
        raise UserError("An .npz has one array of grades. Give --label once, or save the ratings as a table.")
    else:
        name, arrays = path.stem, read_npz(path, spec.label, weights)
    if arrays.grades is None:
        raise UserError("Training needs labels. Pass (X, y), or a Dataset whose items are pairs.")
    return replace(arrays, codes=arrays.codes or codes).samples(name, spec.missing, spec.classes)


def _joined(samples: Samples, tests: Samples, name: str) -> Samples:
    """Of a folder or arrays, and a second one that is the test set."""
    if tests.parts is not None or (samples.parts is not None and TEST in samples.parts):
        raise UserError("This data brings its own split, so --test does not apply.")
    ours, theirs = samples.inputs, tests.inputs
    inputs = samples.kind.joined(ours, theirs) if tests.kind is samples.kind else None
    if inputs is None:
        raise UserError(f"The samples in {name} are not shaped like those that train.")
    count, parts = len(theirs), np.full(len(ours), TRAIN) if samples.parts is None else samples.parts
    return replace(
        samples,
        inputs=inputs,
        ids=pd.concat([samples.ids, f"{name}/" + tests.ids], ignore_index=True),
        grades=pd.concat([samples.grades, tests.grades], ignore_index=True),
        groups=None if samples.groups is None else np.append(samples.groups, np.full(count, -1)),
        parts=np.append(parts, [TEST] * count),
        weights=None if samples.weights is None else np.append(samples.weights, np.ones(count)),
        notes=samples.notes + from_file(name, tests.notes),
        found=(samples.found or len(ours)) + (tests.found or count),
    )


def _own_order(samples: Samples, spec: DataSpec) -> tuple[str, ...] | None:
    """The order that the source gives its grades. Codes that no sample has are no classes."""
    assert samples.grades is not None
    order = samples.classes or ()
    if samples.codes:
        present = set(samples.grades.unique())
        return tuple(name for name in order if name in present) or None
    if len(order) > 2 and not stored_order(order) and not spec.counts:
        samples.notes.append(
            f"The data declares the order {listed(order)}, which is also the alphabet's. "
            "If it was only sorted, give the right one with --classes."
        )
    return order or None


def read_as_then(dataset: Dataset, spec: DataSpec, fingerprint: str) -> Dataset:
    """With the columns that look like ratings among its inputs, if that is the data which a stored run has."""
    if dataset.samples.has_lookalikes and dataset.fingerprint != fingerprint:
        with_all = load_dataset(spec.model_copy(update={"with_columns": True}))
        return with_all if with_all.fingerprint == fingerprint else dataset
    return dataset


def load_dataset(spec: DataSpec) -> Dataset:
    samples = read_samples(spec)
    assert samples.grades is not None
    order = spec.classes or (_own_order(samples, spec) if spec.bins is None else None)
    classes, labels = assign_classes(samples.grades, order, spec.bins, samples.notes)
    if isinstance(samples.inputs, Images):
        samples.notes += depth_notes(samples.inputs.ranges)
    ratings = samples.ratings and samples.ratings.regraded(labels[samples.ratings.grades])
    labels = ratings.medians if ratings else labels
    dataset = Dataset(samples, classes, labels, None if not ratings or ratings.are_labels else ratings)
    if samples.columns is not None:
        # Among copies, any measurement would seem to give the grade away.
        rows = slice(None) if (sets := dataset.copies.sets) is None else firsts(sets)
        samples.notes += giveaway_notes(samples.columns.iloc[rows], labels[rows])
    if samples.parts is not None:
        samples.notes += untrained_note(classes, labels, samples.parts)
        samples.notes += given_split_notes(samples.parts, samples.groups)
    return dataset
