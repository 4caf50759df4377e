"""All that knows what earlier releases stored. A stored file is brought up to date as it is read, and never rewritten.

Release 1.0 wrote format 1, and releases 1.1 and 1.2 wrote format 2.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from cpl_core.data.previews import are_named
from cpl_core.data.splits import TRAIN
from cpl_core.methods.catalog import METHODS
from cpl_core.own_code.digest import DIGEST_MARK
from cpl_core.runs import schema
from cpl_core.runs.schema import Bookmark, ComparisonInfo, Key, Measures, Progress, RunInfo, Tracked
from cpl_core.settings import HARDSHIPS, MethodOptions, Settings

# The names by which those releases took a column for the grade, or for the ids, unasked.
_LABEL_NAMES = ("label", "class", "grade", "target", "y", "2")
_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")


def upgraded_run(info: RunInfo) -> RunInfo:
    if info.unused is None:
        info.unused = sorted(_unused_settings(info))
    if info.format >= 3:
        return info
    if info.images and info.settings.get("freeze"):
        info.images.channels_by_size = True
        for owner in (info, *(info.vote.members if info.vote else ())):
            # A frozen model was averaged and never augmented. Until stages could be chosen, it gave its last.
            stages = owner.settings.get("stages") or "last"
            owner.settings |= {"readout": "mean", "augment": "none", "stages": stages}
    else:
        info.unused = sorted({*info.unused, "readout"})
    return info


def upgraded_measures(measures: Measures) -> Measures:
    """Up to release 1.2, a snapshot had a group for the two measures of order, which are now part of its geometry."""
    return {group: own for group, own in measures.items() if group != "order"}


def holds_every_column(tracked: Tracked) -> bool:
    """Up to release 1.2, a run stored its table's columns whether or not the user had left them out."""
    return "id_column" not in tracked.texts.model_fields_set


def upgraded_tracked(tracked: Tracked, info: RunInfo) -> Tracked:
    """Without those columns. A built-in set, which has a credit, and what a user's own loop recorded stay whole."""
    if not holds_every_column(tracked) or info.data.credit or not info.kind:
        return tracked
    texts, spec = tracked.texts, info.data.spec
    table, dropped = texts.table(), spec.get("drop", ())
    has_names_as_ids = info.images and not info.beside
    if not (spec.get("id_column") or has_names_as_ids) and _has_ids_from(dropped, tracked):
        texts.ids = [f"#{row + 1}" for row in tracked.rows]
    labels = [spec["label"]] if spec.get("label") else _LABEL_NAMES
    is_kept = np.array(are_named(texts.columns, [*(code.name for code in info.codes), *labels]), bool)
    is_kept &= ~np.array(are_named(texts.columns, dropped), bool)
    is_kept[: texts.is_prose] = True
    table = table.loc[:, is_kept]
    texts.columns, texts.cells = list(table.columns), table.to_numpy().tolist() if is_kept.any() else []
    return tracked


def _has_ids_from(dropped: list[str], tracked: Tracked) -> bool:
    """A column that is named like an id gave the ids even if it was dropped. Its cells tell, where they were stored."""
    table = tracked.texts.table()
    for name in dropped:
        cells = table.loc[:, are_named(table.columns, [name])]
        if _ID_NAME.fullmatch(name) if cells.empty else (cells.iloc[:, 0] == tracked.texts.ids).mean() > 0.5:
            return True
    return False


def upgraded_comparison(described: dict[str, Any]) -> dict[str, Any]:
    """`described` is its comparison.json."""
    settings = described.get("settings", {})
    if described.get("format", 1) < 2 and settings.get("freeze") and "augment" in settings:
        settings["augment"] = "none"
    return {"defaults": {"stages": "last"}} | described


def _as_ranks(names: pd.Series, classes: Sequence[str]) -> np.ndarray | None:
    """None for a swept number of grades, whose classes the folder does not list."""
    # A name that a spreadsheet would run as a formula is stored after an apostrophe.
    ranks = names.map({f"{mark}{name}": rank for mark in ("'", "") for rank, name in enumerate(classes)})
    return ranks.to_numpy(np.int64) if ranks.notna().all() else None


def answers_from_predictions(
    info: ComparisonInfo, predictions: pd.DataFrame
) -> dict[Key, dict[str, np.ndarray]]:
    """Up to release 1.2, a comparison stored no answers. Its predictions tell all but what needs probabilities."""
    found, numbers = {}, predictions.groupby("data")["id"].transform(lambda ids: pd.factorize(ids)[0])
    for key, own in predictions[predictions["data"].isin(info.data)].groupby(schema.KEYS):
        labels, predicted = (
            _as_ranks(own[name], info.data[key[0]].classes) for name in ("label", "prediction")
        )
        if labels is not None and predicted is not None:
            rows = numbers[own.index].to_numpy(np.int64)
            found[key] = {"rows": rows, "units": rows, "labels": labels, "predicted": predicted}
            found[key] |= dict.fromkeys(("median", "rps", "unimodal"), np.full(len(own), np.nan))
    return found


def labels_of_folds(
    info: ComparisonInfo, predictions: pd.DataFrame
) -> Iterator[tuple[Key, np.ndarray, np.ndarray]]:
    """For the constant guess, which early comparisons lack: a method's key in each fold, its training and test labels.

    A fold's training labels are those that the other folds test, unless a hardship has changed them.
    """
    for (name, condition, repeat), rows in predictions.groupby(["data", "condition", "repeat"]):
        data, settings = info.data.get(name), info.settings | info.conditions.get(condition, {})
        if not data or data.has_ratings or any(settings.get(own) not in (None, 0) for own in HARDSHIPS):
            continue
        rows = rows[rows["method"] == rows.groupby("fold")["method"].transform("first")]
        if len(rows) == data.samples and (labels := _as_ranks(rows["label"], data.classes)) is not None:
            for fold, method in rows.groupby("fold")["method"].first().items():
                is_tested = rows["fold"].to_numpy() == fold
                yield (name, condition, method, repeat, fold), labels[~is_tested], labels[is_tested]


def earlier_choices(info: RunInfo, asked: Settings) -> dict[str, Any]:
    """Where the release that began this run made something else of the same command."""
    release, choices = info.versions.get("cpl-explorer", "")[:4], dict[str, Any]()
    if release == "1.0." and asked.least_steps is None:
        choices["least_steps"] = 0
    if release in ("1.0.", "1.1.", "1.2.") and info.images and info.settings.get("freeze"):
        choices["augment"] = "none"
    return choices


def ignored_copies(info: RunInfo) -> bool:
    """Whether its split took no heed of copies, as in every release up to 1.2."""
    return info.data.copies is None


def compared_ignoring_copies(held: Iterable[str]) -> set[str]:
    """The same for a comparison: of the names in its `data` and `fingerprints`, those that were split so."""
    names = set(held)
    return {name for name in names if name + schema.COPIES_MARK not in names}


def bookmark_of_format_1(
    progress: Progress, measures: Callable[[int], Measures], steps_per_epoch: int
) -> Bookmark:
    """That format validated, and stored its state, only at snapshots. `measures` gives those of a snapshot."""
    step = round(progress.epochs[-1] * steps_per_epoch)
    maes = {epoch: measures(index)["val"]["mae"] for index, epoch in enumerate(progress.epochs)}
    best = progress.epochs[progress.best or 0]
    return Bookmark(
        step=step,
        validation=[maes.get(epoch) for epoch in range(1, step // steps_per_epoch + 1)],
        best_epoch=best,
        best_mae=maes[best] if best >= 1 else None,
    )


def code_change(name: str, stored: str, present: str) -> str:
    """In words, why two digests are not known to be of the same code. Empty where they are."""
    if present.startswith(DIGEST_MARK) and not stored.startswith(DIGEST_MARK):
        return f"the code of {name} cannot be checked against the digest that an earlier release stored"
    return "" if stored == present else f"the code of {name} has changed"


def under_earlier_name(held: dict[str, str], name: str, digest: str) -> dict[str, str]:
    """A comparison of release 1.1 `held` its digest under the bare name, where it must meet the present one."""
    return {name: digest} if name in held else {}


def mark_constant_columns(info: RunInfo, tracked: Callable[[], Tracked]) -> None:
    """Releases 1.0 and 1.1 gave such a column a scale of 1, and no other mark. The tracked cells tell the rest."""
    for code in info.columns or ():
        if code.categories is None and code.scale == 1 and "is_constant" not in code.model_fields_set:
            cells = tracked().texts.table()[tracked().parts == TRAIN]
            code.is_constant = code.name in cells and len(set(cells[code.name]) - {""}) == 1


def calibrated_in_training(info: RunInfo) -> bool:
    """In a way that its weights cannot repeat. Until format 3, the kept epoch graded every validation sample."""
    return info.format >= 3 and bool(info.kind) and not info.vote


def split_by_groups(info: RunInfo) -> bool:
    """For a calibration stored without its groups: whether the data had any. Only an .npz knows that itself."""
    spec = info.data.spec
    if (source := Path(spec.get("source", ""))).suffix.lower() == ".npz":
        file = Path(info.data.base or ".", source.expanduser())
        with suppress(OSError, BadZipFile), ZipFile(file) as archive:
            return "groups.npy" in map(str.lower, archive.namelist())
    return bool(spec.get("group")) or spec.get("source") == "adience"


def _unused_settings(info: RunInfo) -> set[str]:
    """By what the methods and backbones of releases 1.0 and 1.1 read."""
    method, backbone, frozen = info.method, info.settings.get("backbone"), info.settings.get("freeze")
    is_published = not info.own_backbone and backbone not in ("mlp", "cnn")
    reads = {
        "scale": info.similarity == "cosine",
        "alpha soft_loss": method.startswith("soft-"),
        "tau_poisson": method.startswith("soft-poisson"),
        "tau_binomial": method.startswith("soft-binomial"),
        "q_gradient": method.startswith(("hard-", "soft-")),
        "sord_sharpness": method == "sord",
        "pair_weight": method == "cnnpor",
        "gp_prior_weight": method == "gp-dnnor",
        "poes_prior_weight poes_triplet_weight": method == "poes",
        "proxy_lr_factor": info.has_proxies or method in ("coral", "gp-dnnor") or bool(info.own_method),
        "width": backbone == "mlp" or frozen,
        "dropout": not info.own_backbone,
        "freeze": is_published,
        "pretrained weights": is_published and info.images,
        "stages": frozen and info.images,
        "image_size augment": info.images,
        "fine_tune max_tokens text_prefix": info.text,
        "pieces": info.columns,
        "ratings": False,
    }
    unused = {name for names, is_read in reads.items() if not is_read for name in names.split()}
    if method not in METHODS:
        # A user's method may have read any that was given.
        unused -= {name for name, default in MethodOptions() if info.settings.get(name) != default}
    return unused
