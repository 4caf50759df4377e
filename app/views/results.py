"""A comparison; or a folder of runs, as means over seeds and folds, paired differences and sweeps."""

import re
from typing import Any

import streamlit as st

from cpl_core.analysis import published, summaries, tables
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.methods.catalog import method_title
from figures.results import QUIET, interval_figure, sweep_figure
from parts.choices import LinkedChoices
from parts.comparison_view import show_comparison
from parts.library import Library, comparison_paths, current_comparison, folder_title, read_library
from parts.messages import as_text, show_notes
from parts.picker import come_back_from_player, play_from
from parts.trust_view import show_trust

MOST_NOTES = 8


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


def show_left_out(library: Library, folder: str) -> None:
    names = {run.path: name for name, run in library.runs.items() if name.startswith(f"{folder}/")}
    notes = summaries.left_out_notes(
        [library.runs[name] for name in names.values()],
        lambda run: names[run.path].removeprefix(f"{folder}/"),
    )
    notes += [
        f"Skipped: {message}" for name, message in library.broken.items() if name.startswith(f"{folder}/")
    ]
    show_notes(notes[:MOST_NOTES] + [f"And {len(notes) - MOST_NOTES:,} more."] * (len(notes) > MOST_NOTES))


library, compared, choices = read_library(), comparison_paths(), LinkedChoices("results")
come_back_from_player(choices)
# A study's sweep spreads over sub-folders, so each folder above a run can be chosen.
above = [
    name.rsplit("/", depth)[0]
    for name in [*library.runs, *library.broken]
    if not any(name.startswith(f"{folder}/") for folder in compared)
    for depth in range(name.count("/"), 0, -1)
]
folders = sorted(
    (folder for folder in dict.fromkeys([*compared, *above]) if folder != "demo"),
    key=lambda folder: (folder.startswith("measured"), folder.startswith("demo"), folder == "runs"),
)
if (linked := st.query_params.get("folder")) and linked not in folders:
    show_notes([f"The link names the folder {linked!r}, which is not here. This is another."])

controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls:
    folder = choices.select("folder", "Folder", {folder: folder_title(folder) for folder in folders})
if folder in compared:
    show_comparison(
        current_comparison(compared[folder]), choices, controls, lambda runs: play_from(choices, runs)
    )
    st.stop()
show_left_out(library, folder)
data_sets = summaries.by_data_set(
    [run for name, run in library.runs.items() if name.startswith(f"{folder}/")]
)
if not data_sets:
    st.info("No run in this folder has finished, so it has no results yet.")
    st.stop()

with controls:
    titles = {summaries.data_key(group[0]): title for title, group in data_sets.items()}
    data = titles[choices.select("data", "Data", titles)]
    runs = data_sets[data]
    part = choices.select(
        "part",
        "Measured on",
        {name: SET_TITLES[name] for name in ("test", "val")},
        help="Use the validation set while you tune.",
        width=160,
    )
    rows = summaries.summarise(runs, part)
    methods = {row.method: method_title(row.method) for row in rows if row.runs}
    control = choices.select("control", "Control", methods, summaries.choose_control(rows))
    metrics = {name: metric.title for name, metric in summaries.METRICS.items()}
    metric = choices.select("metric", "Compare on", metrics, "mae", width=150)
    chosen: dict[str, Any] = {"control": control, "metric": metric, "part": part}
    stem = re.sub(r"[^\w=.]+", "-", f"results {folder_title(folder)} {data} {part}")[:120]
    for label, kind in (("CSV", "csv"), ("LaTeX", "tex")):
        st.download_button(
            label, export_bytes(runs, kind, ExportOptions(**chosen)), f"{stem}.{kind}", on_click="ignore"
        )

st.caption(
    as_text(f"Measured here on the {SET_TITLES[part]} of {data}, from the folder “{folder_title(folder)}”. ")
    + "Each figure is the mean ± standard deviation over n seeds and folds, at the epoch with the lowest validation "
    "MAE. Select a row to open its runs in the player."
)
table = tables.readable_table(rows, control, metric)
height = "content" if len(table) <= 20 else 600
picked = st.dataframe(
    table,
    hide_index=True,
    height=height,
    row_height=28,
    # With other rows it is another table, so that a click never lands on the row that took its place.
    key=f"results {hash((folder, data, *((row.method, row.setting) for row in rows)))}",
    on_select="rerun",
    selection_mode=["single-row", "single-cell"],
).selection  # type: ignore[call-overload]
for row in [*picked.rows, *(cell[0] for cell in picked.cells)]:
    if rows[row].runs:
        play_from(choices, rows[row].runs)

show_differences(rows, control, metric)
for setting in summaries.swept_settings(rows):
    st.subheader(f"Sweep of {setting}", anchor=False)
    st.plotly_chart(
        sweep_figure(summaries.sweep_curves(rows, setting, metric), setting, summaries.METRICS[metric].title),
        config=QUIET,
    )

# It measures on the test set, which whoever is tuning has asked not to see.
if part == "test":
    st.subheader("How far to trust the grades", anchor=False)
    groups = {f"{method_title(row.method)} {row.setting}".strip(): row.runs for row in rows}
    st.fragment(show_trust)(groups, "results")

with st.expander("Published figures, not measured here"):
    st.caption(f"Accuracy % / MAE on other data, as published by {published.SOURCE}.")
    st.dataframe(published.published_table(), hide_index=True, height="content", row_height=28)
