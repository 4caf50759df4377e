"""Means over seeds and folds, paired differences from a control, and sweeps."""

from typing import Any

import streamlit as st

from cpl_core.analysis import published, summaries, tables
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.methods.catalog import method_title
from figures.results import interval_figure, sweep_figure
from parts.library import folder_title, read_library
from parts.picker import open_in_player

QUIET = {"displayModeBar": False}


def show_differences(rows: list[summaries.Row], control: str, metric: str) -> None:
    numbers, described = (
        tables.numeric_table(rows, control, metric).dropna(subset="ci_low"),
        summaries.METRICS[metric],
    )
    if numbers.empty:
        st.info(
            "Telling a difference from noise needs at least two seeds or folds of the control and of another method."
        )
        return
    st.subheader(f"Paired differences in {described.title}", anchor=False)
    st.caption(
        "95% confidence intervals over the seeds and folds that both have. Grey ones lie within the noise."
    )
    labels = [
        f"{method_title(method)} {setting}" for method, setting in numbers[["method", "setting"]].to_numpy()
    ]
    intervals = numbers[["difference", "ci_low", "ci_high"]].to_numpy() * described.factor
    title = f"minus the control ({'higher' if described.higher_is_better else 'lower'} is better)"
    st.plotly_chart(
        interval_figure(labels, intervals, list(numbers["verdict"] != "within the noise"), title, 0),
        config=QUIET,
    )


library = read_library()
finished = {name: run for name, run in library.runs.items() if run.progress.status == "finished"}
# A study's sweep spreads over sub-folders, so each folder above a run can be chosen.
above = [name.rsplit("/", depth)[0] for name in finished for depth in range(name.count("/"), 0, -1)]
folders = sorted(
    (folder for folder in dict.fromkeys(above) if folder != "demo"),
    key=lambda folder: (folder.startswith("demo"), folder == "runs"),
)

with st.container(horizontal=True, vertical_alignment="bottom"):
    folder = st.selectbox("Folder", folders, format_func=folder_title)
    data_sets = summaries.by_data_set(
        [run for name, run in finished.items() if name.startswith(f"{folder}/")]
    )
    runs = data_sets[st.selectbox("Data", list(data_sets))]
    part = st.selectbox("Part", ["test", "val"], help="Use val while you tune.", width=100)
    rows = summaries.summarise(runs, part)
    methods = list(dict.fromkeys(row.method for row in rows if row.runs))
    control = st.selectbox("Control", methods, methods.index(summaries.choose_control(rows)), method_title)
    metric = st.selectbox(
        "Compare on", list(summaries.METRICS), 1, lambda name: summaries.METRICS[name].title, width=150
    )
    chosen: dict[str, Any] = {"control": control, "metric": metric, "part": part}
    for label, kind in (("CSV", "csv"), ("LaTeX", "tex")):
        st.download_button(
            label, export_bytes(runs, kind, ExportOptions(**chosen)), f"results.{kind}", on_click="ignore"
        )

st.caption(
    "Measured here, at the epoch with the lowest validation MAE: mean ± standard deviation over n seeds and folds. "
    "Select a row to open its runs in the player."
)
table = tables.readable_table(rows, control, metric)
height = "content" if len(table) <= 20 else 600
picked = st.dataframe(
    table,
    hide_index=True,
    height=height,
    row_height=28,
    on_select="rerun",
    selection_mode=["single-row", "single-cell"],
).selection  # type: ignore[call-overload]
for row in [*picked.rows, *(cell[0] for cell in picked.cells)]:
    if rows[row].runs:
        open_in_player(library.names_of(rows[row].runs))

show_differences(rows, control, metric)
for setting in summaries.swept_settings(rows):
    st.subheader(f"Sweep of {setting}", anchor=False)
    st.plotly_chart(
        sweep_figure(summaries.sweep_curves(rows, setting, metric), setting, summaries.METRICS[metric].title),
        config=QUIET,
    )

with st.expander("Published figures, not measured here"):
    st.caption(f"Accuracy % / MAE on other data, as published by {published.SOURCE}.")
    st.dataframe(published.published_table(), hide_index=True, height="content", row_height=28)
