"""The step on the evidence: what this project's own comparisons found."""

import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports.report import Report
from cpl_core.runs.comparison import PLAIN
from cpl_core.viewer.lesson.evidence import measured

# By title, the comparisons on one data set.
SINGLE = {"Red wine": "wine", "BRACOL, frozen": "bracol-frozen"}


def differences_in(name: str) -> list[pd.DataFrame]:
    comparison = measured(name)
    return [table for _, table in Report(compared=[comparison]).judged(comparison)]


def classic_ranks() -> pd.DataFrame:
    return rankings.ranked_methods(measured("classic").scores_in(PLAIN))
