"""Adience: faces in eight age groups, in five folds that share no person."""

from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.builtin.downloads import root_of
from cpl_core.data.samples import Samples
from cpl_core.data.splits import PARTS, TEST, TRAIN
from cpl_core.data.tables.image_column import read_named_images
from cpl_core.settings import DataSpec

AGES = ("(0, 2)", "(4, 6)", "(8, 12)", "(15, 20)", "(25, 32)", "(38, 43)", "(48, 53)", "(60, 100)")
FOLDS = 5


def read_lists(root: Path, fold: int, notes: list[str]) -> pd.DataFrame:
    """The columns image, age, person and part. Levi and Hassner's lists give the split where they are present."""
    if (lists := root / f"test_fold_is_{fold}").is_dir():
        return _read_split_lists(lists, notes)
    paths = [root / f"fold_{index}_data.txt" for index in range(FOLDS)]
    if not all(path.is_file() for path in paths):
        raise UserError(
            "Adience needs its publishers' password. Download aligned.tar.gz and fold_0_data.txt to "
            f"fold_4_data.txt from them, and unpack all in {root}, or name their folder with --root. "
            f"Levi and Hassner's {lists.name} can take the place of those five files."
        )
    rows = pd.concat(
        [pd.read_csv(path, sep="\t", dtype="str").assign(fold=index) for index, path in enumerate(paths)],
        ignore_index=True,
    )
    usable = rows["age"].isin(AGES)
    notes.append(
        f"Dropped {(~usable).sum():,} of {len(rows):,} faces whose age is not one of the eight groups."
    )
    rows = rows[usable]
    images = rows["user_id"] + "/landmark_aligned_face." + rows["face_id"] + "." + rows["original_image"]
    parts = np.where(rows["fold"] == fold, TEST, TRAIN)
    return pd.DataFrame({"image": images, "age": rows["age"], "person": rows["face_id"], "part": parts})


def _read_split_lists(lists: Path, notes: list[str]) -> pd.DataFrame:
    listed_parts = [
        pd.read_csv(lists / f"age_{name}.txt", sep=" ", names=["image", "label"]).assign(part=part)
        for part, name in enumerate(PARTS)
    ]
    chosen = pd.concat(listed_parts, ignore_index=True)
    notes.append(f"The split and its labels are those in {lists.name}.")
    return chosen.assign(age=np.array(AGES)[chosen["label"]], person=chosen["image"])


def read(spec: DataSpec) -> Samples:
    notes: list[str] = []
    faces = read_lists(root_of(spec), spec.fold or 0, notes)
    images, found = read_named_images(faces["image"], root_of(spec) / "aligned", notes)
    faces = faces[found]
    return Samples(
        name="adience",
        inputs=images,
        ids=faces["image"],
        grades=faces["age"],
        classes=AGES,
        groups=pd.factorize(faces["person"])[0],
        parts=faces["part"].to_numpy(),
        shares=(0.1, 0.2),
        credit="Adience: Eidinger, Enbar and Hassner 2014.",
        notes=notes,
    )
