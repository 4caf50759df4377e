"""One small table of ratings, in the three shapes."""

import numpy as np
import pandas as pd

PEOPLE = ["ann", "bo", "cy"]


def wide_table(seed=0, count=60, gaps=0.25):
    """The grades are 1 to 4, and go with `size`. Ann is strict and Cy lenient, and each sample has a rating."""
    rng = np.random.default_rng(seed)
    size = rng.permutation(np.linspace(0.5, 4.5, count))
    grades = rng.normal(size[:, None] + [-0.5, 0, 0.5], 0.5).round().clip(1, 4)
    is_gap = rng.random(grades.shape) < gaps
    is_gap[np.arange(count), rng.integers(0, 3, count)] = False
    inputs = {
        "size": size.round(3),
        "weight": rng.normal(size=count).round(2),
        "kind": rng.choice(["a", "b"], count),
    }
    rated = dict(zip(PEOPLE, np.where(is_gap, np.nan, grades).T, strict=True))
    return pd.DataFrame({"item_id": [f"s{item}" for item in range(count)]} | inputs | rated)


def as_long(wide):
    others = [name for name in wide if name not in PEOPLE]
    return wide.melt(others, PEOPLE, "who", "grade").dropna(subset="grade").reset_index(drop=True)


def as_counts(wide):
    return wide.drop(columns=PEOPLE).assign(
        **{str(grade): (wide[PEOPLE] == grade).sum(axis=1) for grade in range(1, 5)}
    )


SHAPES = {
    "wide": (pd.DataFrame.copy, {"label": PEOPLE}),
    "long": (as_long, {"rater": "who"}),
    "counts": (as_counts, {"counts": ["1", "2", "3", "4"]}),
}
