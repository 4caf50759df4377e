"""From stored runs and comparisons to tables, verdicts, charts and exports. Their scores are written here."""

import json

import numpy as np
import pandas as pd
import pytest

from cpl_core import find_runs
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.scores import sweeps
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.exports.charts.reports import named_charts
from cpl_core.exports.charts.results import ranks_chart
from cpl_core.viewer.palette import NEUTRAL, RUN_COLOURS, VERDICT_COLOURS
from tests.support.results import CONTROL, LINE, WOBBLE, judged, store_comparison, store_runs


def test_two_seeds_with_equal_gaps_cannot_tell(tmp_path, cpl):
    store_runs(tmp_path, CONTROL, [16 / 30, 19 / 30])
    store_runs(tmp_path, LINE, [14 / 30, 17 / 30])
    (line,) = (line for line in cpl("report", tmp_path).out.splitlines() if line.startswith(" Hard"))
    assert "-0.067 " in line and "[" not in line and "cannot tell" in line


def test_seeds_and_folds_get_the_same_verdict_from_the_same_scores(tmp_path):
    comparison = store_comparison(tmp_path / "folds", {CONTROL: 0.5, LINE: 0.4, "sord": 0.505, "corn": 0.6})
    for method, own in comparison.scores.groupby("method"):
        store_runs(tmp_path / "seeds", method, own["mae"], samples={"train": 400, "val": 100, "test": 100})
    folds, seeds = Report().results(comparison)[0].table, judged(tmp_path / "seeds")
    columns = ["mae", "difference", "ci_low", "ci_high", "p_holm", "verdict"]
    pd.testing.assert_frame_equal(seeds.loc[folds.index, columns], folds[columns])
    assert list(folds["verdict"]) == ["control", "better", "within the noise", "worse"]


@pytest.mark.parametrize(("guess", "verdict"), [(2.0, "better"), (0.4, "cannot tell")])
def test_runs_have_a_winner_only_if_one_beats_the_constant_guess(guess, verdict, tmp_path, cpl):
    store_runs(tmp_path, CONTROL, [0.6] * 5, guess)
    store_runs(tmp_path, LINE, 0.4 + WOBBLE, guess)
    said = cpl("report", tmp_path).out
    assert judged(tmp_path)["verdict"][LINE] == verdict
    assert ("beats a constant guess" in said) == (verdict != "better")
    # All are copies of one run, and so of its split.
    assert ("the same test set" in said) == (verdict == "better")
    assert judged(tmp_path, part="val")["mae"]["constant"] == pytest.approx(guess + 1)


@pytest.mark.slow
def test_a_comparison_names_no_best_method_if_none_beats_the_constant_guess(tmp_path, cpl):
    maes = {CONTROL: 1.5, LINE: 1.4, "sord": 1.3}
    sets = {"data": ("d", "e")}
    store_comparison(tmp_path / "noise", maes | {"constant": 1.25}, **sets)
    store_comparison(tmp_path / "signal", maes | {"constant": 2}, **sets)
    noise, signal = (cpl("report", tmp_path / name).out for name in ("noise", "signal"))
    assert "best MAE" not in noise and "best mean rank" not in noise and "beats a constant guess" in noise
    assert "from SORD" in signal and "constant guess" not in signal and "Always the median" in signal


def test_the_constant_guess_moves_no_other_figure(tmp_path):
    maes, sets = {CONTROL: 0.5, LINE: 0.48, "sord": 0.52, "constant": 0.1}, {"data": ("d", "e")}
    both = [
        store_comparison(tmp_path / "with", maes, **sets),
        store_comparison(
            tmp_path / "without", maes, lambda scores: scores.query("method != 'constant'"), **sets
        ),
    ]
    for figures in (
        lambda own: Report(compared=[own]).numbers().query("method != 'constant'")[["ci_low", "p_holm"]],
        lambda own: rankings.ranked_methods(comparison_scores(own)),
        lambda own: rankings.gains(comparison_scores(own), "baseline")[["gain", "p_holm"]],
    ):
        np.testing.assert_array_equal(*map(figures, both))


def test_an_older_comparison_gets_its_constant_guess_from_its_predictions(tmp_path):
    conditions = ("plain", "train_size=40")
    comparison = store_comparison(tmp_path, {CONTROL: 0.5}, conditions=conditions)
    labels = np.repeat(["NA", "'=b", "01"], [100, 250, 150])
    pd.DataFrame(
        {"data": "d", "condition": condition, "method": CONTROL, "repeat": 0, "fold": place % 5}
        | {"id": place, "label": label, "prediction": "NA"}
        for condition in conditions
        for place, label in enumerate(labels)
    ).to_csv(tmp_path / "predictions.csv", index=False)
    guessed = comparison_scores(comparison).query("method == 'constant'")
    assert list(guessed["mae"]) == [0.5] * 5 and set(guessed["condition"]) == {"plain"}


@pytest.mark.slow
def test_exports_and_plots_of_a_comparison_hold_its_own_figures(tmp_path, cpl):
    comparison = store_comparison(
        tmp_path / "c", {CONTROL: 0.5, LINE: 0.4, "random-forest": 0.3, "sord": 0.7}
    )
    # Its runs to play say the opposite.
    store_runs(tmp_path / "c" / "runs" / "d", CONTROL, [0.111])
    store_runs(tmp_path / "c" / "runs" / "d", LINE, [0.999])
    for name in ("t.tex", "t.csv"):
        cpl("export", tmp_path / "c", "-o", tmp_path / name)
    cpl("export", tmp_path, "-o", tmp_path / "few.csv", "--method", "random-forest")
    said = cpl("report", tmp_path / "c", "--plot", tmp_path / "p.svg").out
    means = comparison.scores.groupby("method", sort=False)["mae"].mean()
    table, latex = pd.read_csv(tmp_path / "t.csv", index_col="method"), (tmp_path / "t.tex").read_text()
    assert list(table["mae"]) == pytest.approx(list(means))
    assert pd.read_csv(tmp_path / "few.csv", index_col="method").equals(table.loc[["random-forest"]])
    for text in (said, latex):
        assert f"{means[LINE] - means[CONTROL]:+.3f}" in text and "0.999" not in text
    assert "Random forest" in (tmp_path / "p.svg").read_text()

    ((_, _, chart),) = named_charts(Report(compared=[comparison]))
    drawn = {
        colour: [own.x[0] for own in chart.marks if own.colour == colour]
        for colour in VERDICT_COLOURS.values()
    }
    assert drawn[VERDICT_COLOURS["better"]] == pytest.approx(list(table["difference"][1:3]))
    assert drawn[VERDICT_COLOURS["worse"]] == pytest.approx([table["difference"]["sord"]])

    validated = cpl("report", tmp_path / "c", "--part", "val").out
    assert "0.200" in validated and "better" not in validated
    assert len(json.loads(cpl("report", tmp_path / "c", "--json").out)) == 2
    assert "own files" in cpl("export", tmp_path / "c", "-o", tmp_path / "c" / "scores.csv", status=2).err


def test_a_folder_shows_its_comparison_and_the_runs_trained_into_it(tmp_path, cpl):
    store_comparison(tmp_path, {CONTROL: 0.5, LINE: 0.4})
    store_runs(tmp_path / "runs" / "d", LINE, [0.999])
    store_runs(tmp_path, "corn", [0.777])
    store_runs(tmp_path / "runs" / "later", "coral", [0.888])
    said = cpl("report", tmp_path).out
    assert "a layout helps" in said and "0.777" in said and "0.888" in said and "0.999" not in said
    store_comparison(tmp_path, {CONTROL: 0.5}, finished=False)
    printed = cpl("report", tmp_path)
    assert "0.777" in printed.out and "has not finished" in printed.err


@pytest.mark.parametrize("name", ["nan", "None", "null", "NA", "true", "1e3"])
def test_no_name_is_read_as_a_missing_value_or_a_number(name, tmp_path):
    comparison = store_comparison(tmp_path, {name: 0.4}, data=(name,), control=name)
    assert Report(compared=[comparison]).numbers()[["data", "method"]].to_numpy().tolist() == [[name, name]]


def test_a_users_class_called_constant_is_a_method_beside_the_guess(tmp_path):
    store_runs(tmp_path, CONTROL, [0.6] * 5)
    store_runs(tmp_path, "constant", 0.4 + WOBBLE)
    table = Report(find_runs(tmp_path)[0]).numbers().set_index("method")
    assert list(table["verdict"][["constant", "Always the median"]]) == ["better", "worse"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "missing",
    [
        "data == 'e' and (method == 'upl-euclidean' or condition != 'plain' and method != 'sord')",
        "method == 'hard-linear' and (data == 'e' or fold > 0) or method != 'sord' and condition != 'plain'",
        "condition == 'plain'",
    ],
)
def test_a_comparison_with_results_missing_is_reported(missing, tmp_path):
    sets = {"data": ("d", "e"), "conditions": ("plain", "train_size=40")}
    maes = {CONTROL: 0.5, LINE: 0.4, "sord": 0.6, "constant": 1}
    comparison = store_comparison(tmp_path, maes, lambda scores: scores.query(f"not ({missing})"), **sets)
    report = Report(compared=[comparison])
    numbers = report.numbers()
    assert len(numbers) == len(comparison.scores.drop_duplicates(["data", "condition", "method"]))
    assert numbers.query("method == 'hard-linear'")["difference"].dropna().between(-0.15, -0.05).all()
    assert list(report.sections()) and list(named_charts(report))


def test_a_copy_of_a_run_counts_once_and_another_result_in_its_place_is_named(tmp_path, cpl):
    for folder, maes in (("a", [0.5, 0.6]), ("b", [0.5, 0.7])):
        store_runs(tmp_path / folder, LINE, maes)
    assert judged(tmp_path)["repeats"][LINE] == 2
    notes = cpl("report", tmp_path).err
    assert "seed1 repeats" in notes and "seed0" not in notes


def test_overall_is_the_mean_over_categories_of_the_seeds_that_have_them_all(tmp_path):
    for category, maes in (("nature", [0.2, 0.4, 0.9]), ("urban", [0.4, 0.8])):
        data = {"name": "aesthetics", "fingerprint": category, "spec": {"category": category}}
        store_runs(tmp_path / category, LINE, maes, data=data)
    overall = judged(tmp_path).query("setting == 'category overall'")
    assert list(overall["mae"]) == pytest.approx([0.45, 2]) and list(overall["repeats"]) == [2, 2]


def test_each_point_of_a_sweep_has_its_own_control(tmp_path):
    for dim in (2, 8):
        store_runs(tmp_path / str(dim), CONTROL, [1 / dim] * 5, settings={"dim": dim})
        store_runs(tmp_path / str(dim), LINE, 1 / dim - 0.1 + WOBBLE, settings={"dim": dim})
    table = judged(tmp_path)
    assert list(table["difference"][LINE]) == pytest.approx([-0.1, -0.1])
    assert sweeps.swept(table) == ["dim"]
    assert sweeps.curves(table, "dim", "mae")["Hard-Linear"][:, :2].ravel() == pytest.approx(
        [2, 0.4, 8, 0.025]
    )


def test_a_verdict_names_a_row_without_the_settings_that_only_follow(tmp_path, cpl):
    for size, epochs in ((16, 10), (64, 40)):
        chosen = {"settings": {"batch_size": size, "epochs": epochs}}
        store_runs(tmp_path / str(size), CONTROL, [0.5] * 5, **chosen)
        store_runs(tmp_path / str(size), LINE, 0.5 - 0.2 * (size == 64) + WOBBLE, **chosen)
    assert "Hard-Linear [batch size 64] beats" in cpl("report", tmp_path).out


def test_two_versions_of_a_layout_are_two_rows_with_one_control(tmp_path):
    for folder, mae in (("v1", 0.4), ("v2", 0.7)):
        store_runs(tmp_path / folder, CONTROL, [0.5] * 5)
        store_runs(
            tmp_path / folder, "arc", mae + WOBBLE, own_method={"origin": "arc.py:Arc", "digest": folder}
        )
    rows = judged(tmp_path)[["setting", "repeats", "verdict"]].to_numpy().tolist()
    assert rows[:3] == [["", 5, "control"], ["as in v1", 5, "better"], ["as in v2", 5, "worse"]]


def test_rows_sweeps_and_json_name_only_the_settings_that_a_run_used(tmp_path, cpl):
    soft = "soft-poisson-euclidean"
    for alpha in (2, 6):
        for method, mae in ((CONTROL, 0.5), (LINE, 0.4), (soft, alpha / 10)):
            store_runs(tmp_path / str(alpha), method, [mae] * 2, settings={"alpha": alpha}, unused=None)
    table = judged(tmp_path)
    assert list(table["setting"]) == ["", "", "alpha 2", "alpha 6", ""] and set(table["repeats"]) == {2}
    assert list(table["difference"][soft]) == pytest.approx([-0.3, 0.1])
    assert list(sweeps.curves(table, "alpha", "mae")) == ["Soft-Poisson, Euclidean"]
    reported = json.loads(cpl("report", tmp_path / "2", "--json").out)
    assert {run["method"] for run in reported if "alpha" in run["settings"]} == {soft}


def test_the_colours_of_verdicts_mean_nothing_else():
    assert not set(RUN_COLOURS) & set(VERDICT_COLOURS.values())
    ranks = ranks_chart(pd.DataFrame({CONTROL: [1, 1], LINE: [2, 2]}), "mae")
    assert {marks.colour for marks in ranks.marks} == {NEUTRAL}
