"""A held-out rater among the results: its row, each method's difference from it, and what that shows."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.differences import against, row_means
from cpl_core.analysis.metrics import confusion_matrix, score_confusion
from cpl_core.analysis.raters.agreement import HeldOut
from cpl_core.analysis.reports.tables import figure_text, gaps_text, interval_text
from cpl_core.analysis.scores.answers import SampleAnswers
from cpl_core.analysis.scores.grouping import setting_text
from cpl_core.analysis.scores.table import PAIR, ROW, problem_of
from cpl_core.data.ratings import Ratings
from cpl_core.methods.catalog import CONSTANT, RATER, method_title
from cpl_core.runs.schema import Panel

_CAVEAT = (
    "Both are scored against the other raters, on the samples that have some. A model that does as well agrees with "
    "them as closely as they do with each other, which does not make it right, or as good as their consensus: it gains "
    "by answering with the typical grade, and shares their biases."
)
_ONE_SEED = " With one seed, an interval is of that very model, and not of its method."


def _measured(answers: SampleAnswers) -> dict[str, object]:
    ratings, said = answers.entries()
    confusion = confusion_matrix(ratings, said, 1 + max(ratings.grades.max(), said.max()))
    return {"answers": answers, **score_confusion(confusion)}


def _against_others(scores: pd.DataFrame) -> pd.DataFrame:
    """Of the samples with two raters or more: each row's scores against the others, and a rater's for each fold."""
    rows, held_out = [], dict[bytes, tuple[np.ndarray, Ratings, np.ndarray]]()
    for row in scores[["data", *ROW, *PAIR, "choices", "tested", "test_share", "answers"]].to_dict("records"):
        if not isinstance(answers := row["answers"], SampleAnswers) or not answers.ratings:
            continue
        if (key := answers.rows.tobytes() + answers.ratings.grades.tobytes()) not in held_out:
            held_out[key] = HeldOut.of(answers.ratings).as_answers()
        samples, others, said = held_out[key]
        if len(samples):
            model = replace(answers.only(samples), ratings=others)
            problem = problem_of(row["choices"])
            rater = {"method": RATER, "choices": problem, "setting": setting_text(problem)}
            rows += [row | _measured(model), row | rater | _measured(replace(model, said=said))]
    found = pd.DataFrame(rows, columns=None if rows else [*ROW, *PAIR]).drop_duplicates([*ROW, *PAIR])
    return found.sort_values("method", key=lambda names: names == RATER, kind="stable", ignore_index=True)


def agreement_text(panel: Panel | None) -> str:
    if panel is None or panel.agreement is None:
        return ""
    return f"The raters' agreement is {panel.agreement:z.2f} by Krippendorff's alpha: 1 is perfect, and 0 is chance."


class BesideRaters:
    """For the scores of one data set in one condition. It is false where no scored sample has two raters."""

    def __init__(self, scores: pd.DataFrame) -> None:
        self._scores = _against_others(scores)

    def __bool__(self) -> bool:
        return not self._scores.empty

    def with_row(self, table: pd.DataFrame, control: str, metric: str) -> pd.DataFrame:
        """`judge`'s table with the rater's row. Its difference from the control is on the samples that both have."""
        if not self:
            return table
        scores = self._scores[self._scores["method"].isin([control, RATER])]
        row = against(scores, control, metric) if metric in scores else row_means(scores)
        return pd.concat([table, row.loc[[RATER]]]).fillna({"verdict": ""})[table.columns]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """As `judge`'s table, with the rater in the control's place. `mae` is against the other raters."""
        return against(self._scores, RATER, "mae").drop(CONSTANT, errors="ignore")

    def text(self) -> pd.DataFrame:
        return gaps_text(self.differences, means=["mae"])

    def finding(self, data: str) -> str:
        """Of the method that comes off best. The intervals allow for that choice."""
        if (methods := self.differences.dropna(subset="ci_low")).empty:
            return ""
        best = methods.sort_values("difference", kind="stable").iloc[0]
        name = method_title(str(best.name)) + f" [{best['setting']}]" * bool(best["setting"])
        stands = {
            "better": "is closer to the other raters than a held-out rater is",
            "worse": "is further from the other raters than a held-out rater is",
        }.get(best["verdict"], "cannot be told from a held-out rater")
        ours, theirs = (figure_text(mae, "mae") for mae in (best["mae"], best["mae"] - best["difference"]))
        difference = interval_text(best[["difference", "ci_low", "ci_high"]].to_numpy(float), "mae")
        subject = f"the best model, {name}," if len(methods) > 1 else name
        return f"On {data}, {subject} {stands}: its MAE is {ours} against {theirs}, a difference of {difference}."

    def caveat(self) -> str:
        return _CAVEAT + _ONE_SEED * bool((self.differences["repeats"] == 1).any())


def raters_table(panel: Panel) -> pd.DataFrame:
    return pd.DataFrame([rater.model_dump() for rater in panel.raters])
