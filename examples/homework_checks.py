"""Checks the answers of homework.ipynb. Each check passes, or raises an error that says what is wrong."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

from cpl_core import Layout, create_method, predict, train
from cpl_core.analysis.metrics import second_peaks

GRADES, HIDDEN_GRADE = 5, 2


class NotYet(Exception):
    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through the checks."""
        return [f"Not yet. {self}"]


def _require(holds: Any, hint: str) -> None:
    if not holds:
        raise NotYet(hint)


def _require_equal(given: Any, right: torch.Tensor, hint: str) -> None:
    _require(given is not None and given is not ..., "The function returns nothing yet.")
    given = torch.as_tensor(given).float()
    _require(
        given.shape == right.shape, f"The shape is {tuple(given.shape)}, and should be {tuple(right.shape)}."
    )
    _require(torch.allclose(given, right, atol=1e-4), hint)


def _random_case() -> tuple[Any, torch.Tensor, torch.Tensor]:
    """A method with scattered proxies, (B, 3) features and (B,) grades."""
    method: Any = create_method("soft-binomial-euclidean", 3, GRADES)
    draws = torch.Generator().manual_seed(0)
    method.layout.vectors.data = torch.randn(GRADES, 3, generator=draws)
    features, grades = torch.randn(8, 3, generator=draws), torch.randint(GRADES, (8,), generator=draws)
    return method.requires_grad_(False), features, grades


def check_mae(mae: Callable[..., Any]) -> str:
    predicted, true = torch.randint(GRADES, (2, 40), generator=torch.Generator().manual_seed(0))
    right = (predicted - true).abs().float().mean()
    _require_equal(mae(predicted, true), right, "A miss downwards counts as much as one upwards.")
    return "Passed."


def check_p(p: Callable[..., Any]) -> str:
    method, features, _ = _random_case()
    _require_equal(
        p(features, method.proxies()), method(features), "Square the distance, and make each row add up to 1."
    )
    return "Passed."


def check_basic_loss(basic_loss: Callable[..., Any]) -> str:
    method, features, grades = _random_case()
    right = method.loss_terms(features, grades)["basic"]
    _require_equal(
        basic_loss(features, grades, method.proxies()),
        right,
        "Sum over the grades, with Q first, and then take the mean over the samples.",
    )
    return "Passed."


def check_two_peaks(sample: Any, proxies: Any) -> str:
    method: Any = create_method("upl-euclidean", 2, GRADES).requires_grad_(False)
    sample, method.layout.vectors.data = torch.as_tensor(sample).float(), torch.as_tensor(proxies).float()
    _require(
        sample.shape == (2,) and method.proxies().shape == (GRADES, 2),
        "Give one point, and five proxies, in the plane.",
    )
    p = method(sample[None]).numpy()
    second = float(second_peaks(p)[0])
    _require(
        second >= 0.3, f"P is {p[0].astype(float).round(2).tolist()}. It needs two peaks of at least 0.3."
    )
    return f"Passed. The lower peak is {second:.2f}."


def wave() -> pd.DataFrame:
    """600 points along a gentle wave, graded from left to right."""
    random = np.random.default_rng(0)
    along = random.uniform(size=600)
    x, y = np.array([4 * along, np.sin(5 * along) / 2]) + random.normal(0, 0.08, (2, 600))
    return pd.DataFrame({"x": x, "y": y, "grade": (GRADES * along).astype(int)})


def check_hidden_grade(layout: type[Layout]) -> str:
    table = wave()
    with TemporaryDirectory() as folder:
        (run,) = train(
            table,
            Path(folder),
            label="grade",
            methods=[layout],
            hide_class=str(HIDDEN_GRADE),
            dim=2,
            dropout=0,
            epochs=40,
            umap=False,
        )
        right = predict(run, table[["x", "y"]])["prediction"].astype(int) == table["grade"]
    found, rest = (
        right[rows].mean() for rows in (table["grade"] == HIDDEN_GRADE, table["grade"] != HIDDEN_GRADE)
    )
    told = f"It finds {found:.0%} of grade {HIDDEN_GRADE}, and {rest:.0%} of the others."
    _require(found >= 0.3 and rest >= 0.8, f"{told} It needs 30% and 80%.")
    return f"Passed. {told}"
