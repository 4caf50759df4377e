"""What a winner keeps in place of its samples and of the paths on the user's machine, so that it can be handed over."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.familiarity.centres import FEWEST, group_means, neighbour_groups
from cpl_core.analysis.metrics import median_class
from cpl_core.analysis.snapshots import Outputs
from cpl_core.backbones.pretrained import LOCAL, local_digest
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import TRAIN
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.runs import schema
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.schema import OwnCode, RunInfo, SampleTexts, Tracked
from cpl_core.settings import PATH_FIELDS

# Of a model's folder, which may also hold data, logs and a trainer's state.
_MODEL_FILES = (
    *("config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "bpe.codes"),
    *("*.safetensors", "*.index.json", "*model*.bin", "*model*.pth"),
)


def centres(outputs: Outputs, labels: np.ndarray) -> tuple[Tracked, Outputs]:
    """Stand-ins for these samples in the player: the means of small groups of one class. A rare class gets none."""
    groups = []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        groups += [own[group] for group in neighbour_groups(outputs.features[own]) if len(group) >= FEWEST]
    groups = groups or [np.arange(len(labels))]
    places, p = np.arange(len(groups)), group_means(outputs.p, groups)
    texts = SampleTexts(ids=[f"centre {place + 1}" for place in places], are_centres=True)
    classes = np.array([np.bincount(labels[group]).argmax() for group in groups])
    tracked = Tracked(places, classes, np.full(len(groups), TRAIN), texts)
    return tracked, Outputs(p, median_class(p), group_means(outputs.features, groups))


def category_shares(table: pd.DataFrame | None, codes: list[ColumnCode]) -> dict[str, list[float]]:
    return {
        code.name: (
            np.bincount(code.places(table[code.name]) + 1, minlength=code.width + 1)[1:] / len(table)
        ).tolist()
        for code in codes
        if table is not None and code.categories
    }


def unordered(graded: LabelledPredictions) -> LabelledPredictions:
    """So that neither a place nor a group's number leads back to a row of the data."""
    graded = graded.rows(np.lexsort((*graded.p.T, graded.labels)))
    groups = None if graded.groups is None else pd.factorize(graded.groups)[0]
    # Its raters' names stay behind too.
    truth = graded.truth.pooled if isinstance(graded.truth, Ratings) else graded.truth
    return LabelledPredictions(graded.p, graded.predicted, truth, groups)


def _copy_model(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        return
    for file in {file for pattern in _MODEL_FILES for file in source.glob(pattern) if file.is_file()}:
        _copy_model(file, target / file.name)
    for file in target.glob("*config.json"):
        # transformers notes there where the model was loaded from.
        config = json.loads(file.read_bytes())
        paths = {key: file_name(value) for key, value in config.items() if key.endswith(("_path", "_file"))}
        file.write_text(json.dumps(config | paths, indent=1), "utf-8")


def _with_own_models(settings: dict[str, Any], folder: Path) -> tuple[dict[str, Any], str | None]:
    """Copies the local files that predicting needs. Returns the settings that name the copies, and their digest."""
    # A network that was fine-tuned has its weights among the winner's.
    needed = {
        "backbone": settings["backbone"],
        "weights": settings["weights"] if settings["freeze"] else None,
    }
    changed, digest = {"weights": needed["weights"]}, None
    for name, value in needed.items():
        if value and (source := Path(value.removeprefix(LOCAL))).is_absolute():
            _copy_model(source, copy := folder / schema.PRETRAINED / source.name)
            changed[name] = f"{LOCAL * value.startswith(LOCAL)}./{schema.PRETRAINED}/{source.name}"
            digest = local_digest(str(copy.resolve()))
    return changed, digest


def _without_folder(code: OwnCode | None) -> OwnCode | None:
    return code and code.model_copy(update={"origin": file_name(code.origin)})


def portable(info: RunInfo, folder: Path) -> RunInfo:
    """With no path, and none of the notes on the data, which quote its cells and files."""
    assert info.vote is not None
    source = info.data.spec["source"]
    spec = {name: value for name, value in info.data.spec.items() if name not in PATH_FIELDS}
    spec["source"] = source if source in BUILTIN else ""
    models, digest = _with_own_models(info.settings, folder)
    members = [
        member.model_copy(
            update={"settings": member.settings | models, "own_method": _without_folder(member.own_method)}
        )
        for member in info.vote.members
    ]
    return info.model_copy(
        update={
            "data": info.data.model_copy(update={"spec": spec, "notes": [], "base": None}),
            "settings": info.settings | models,
            "weights_digest": digest,
            "own_backbone": _without_folder(info.own_backbone),
            "vote": info.vote.model_copy(update={"members": members}),
        }
    )
