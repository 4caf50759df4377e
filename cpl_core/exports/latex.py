"""Tables of text as LaTeX."""

import pandas as pd

from cpl_core.analysis.reports import Report

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "±": r"$\pm$", "Δ": r"$\Delta$"}
)


def latex_table(table: pd.DataFrame, caption: str) -> str:
    """It needs the booktabs package."""
    header, *rows = (
        " & ".join(str(cell).translate(_ESCAPES) for cell in row) + r" \\"
        for row in [table.columns, *table.itertuples(index=False)]
    )
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize",
        rf"\caption{{{caption.translate(_ESCAPES)}}}",
        rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def report_latex(report: Report) -> str:
    """The tables that `cpl report` prints, each with its title and finding as the caption."""
    report.require_results()
    found = []
    for section in report.sections():
        caption = section.title
        if section.data:
            control = report.control_of(report.run_scores[section.data])
            caption += f": mean ± standard deviation over n repeats, and paired differences from {control}."
        found.append(latex_table(section.table, f"{caption} {section.finding}".strip()))
    return "\n".join(found)
