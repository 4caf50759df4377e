"""Image Aesthetics: Flickr photographs by their median beauty score, drawn 75 / 5 / 20 by the seed."""

from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed, unknown
from cpl_core.data.builtin.downloads import root_of
from cpl_core.data.ratings import Ratings
from cpl_core.data.samples import Samples
from cpl_core.data.tables.image_column import read_named_images
from cpl_core.settings import DataSpec

CLASSES = ("unacceptable", "flawed", "ordinary", "professional", "exceptional")
CATEGORIES = ("nature", "animals", "urban", "people")


def read_scores(root: Path, notes: list[str]) -> pd.DataFrame:
    """The columns photo, category, grade and scores."""
    tables = sorted(root.glob("beauty*.tsv"))
    if not tables:
        raise UserError(
            f"Get the beauty .tsv of Schifanella, Redi and Aiello, and each photo as <id>.jpg. Put them in {root}, "
            "or name their folder with --root."
        )
    rows = pd.read_csv(tables[0], sep="\t", dtype="str", keep_default_na=False)
    scores = rows["beauty_scores"].str.findall(r"\b[1-5]\b")
    scored = scores.map(len) > 0
    if not scored.all():
        notes.append(f"Dropped {(~scored).sum():,} photos that have no score.")
    grades = scores[scored].map(lambda votes: CLASSES[int(np.median([int(vote) for vote in votes])) - 1])
    photos = rows.rename(columns={"#flickr_photo_id": "photo"})[["photo", "category"]]
    return photos.assign(grade=grades, scores=scores)[scored]


def read(spec: DataSpec) -> Samples:
    if spec.category is None:
        raise UserError(
            f"Image Aesthetics has one model a category. Choose {listed(CATEGORIES)} with --category."
        )
    if spec.category not in CATEGORIES:
        raise unknown("category", spec.category, CATEGORIES)
    if spec.label not in (None, "median", "scores"):
        raise unknown("label", str(spec.label), ("median", "scores"))
    notes: list[str] = []
    photos = read_scores(root_of(spec), notes)
    photos = photos[photos["category"] == spec.category]
    images, found = read_named_images(photos["photo"], root_of(spec), notes)
    grades, ratings = photos["grade"][found], None
    if spec.label == "scores":
        votes = photos["scores"][found].reset_index(drop=True).explode()
        grades = votes.map(lambda vote: CLASSES[int(vote) - 1])
        ratings = Ratings.gathered(votes.index.to_numpy(), np.arange(len(votes)))
    return Samples(
        name="aesthetics",
        inputs=images,
        ids=photos["photo"][found],
        grades=grades,
        ratings=ratings,
        classes=CLASSES,
        shares=(0.05, 0.2),
        credit="Image Aesthetics: Schifanella, Redi and Aiello 2015.",
        notes=notes,
    )
