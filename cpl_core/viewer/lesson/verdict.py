"""The step on the evidence: what this project's own comparisons found."""

from functools import cache

import pandas as pd

from cpl_core.analysis import comparisons
from cpl_core.analysis.reports import Report
from cpl_core.methods.catalog import CPL_METHODS
from cpl_core.runs.comparison import PLAIN
from cpl_core.viewer.lesson.evidence import measured

FORMULA = r"\bar d \pm t \, s_d \sqrt{\frac{1}{n} + \frac{n_\text{test}}{n_\text{train}}}"
# By title, the comparisons on one data set.
SINGLE = {"Red wine": "wine", "BRACOL, frozen": "bracol-frozen"}


def differences_in(name: str) -> list[pd.DataFrame]:
    comparison = measured(name)
    return [table for _, table in Report(compared=[comparison]).judged(comparison)]


def classic_ranks() -> pd.DataFrame:
    return comparisons.ranked_methods(measured("classic").scores_in(PLAIN))


@cache
def verdict_text() -> str:
    tables = [table for name in (*SINGLE.values(), "classic") for table in differences_in(name)]
    words = pd.concat(table["verdict"][list(CPL_METHODS)] for table in tables)
    ranks = classic_ranks().mean()
    return f"""**Published:** on three image sets, every CPL variant has a lower MAE than the unconstrained control.

**Measured here,** tuned, on {len(tables)} other data sets: in {len(words)} paired comparisons with that control, CPL is
better in **{(words == "better").sum()}**, worse in **{(words == "worse").sum()}**, and within the noise in the rest.

On the classic tables, among {len(ranks)} methods, the control's mean rank is **{ranks["upl-euclidean"]:.1f}**
and Hard-Linear's **{ranks["hard-linear"]:.1f}**. A centred line with learned gaps has
**{ranks["spaced-linear"]:.1f}**. Layouts gain most with very few samples, and on a grade never seen, which is
the next step. Plain regression gains as much there."""
