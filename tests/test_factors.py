"""Whatever differs between rows is a factor, with its paired effect."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core.analysis.reports.factors import effects, finding, matched_rows, run_factors
from cpl_core.analysis.scores.grouping import setting_text
from cpl_core.analysis.scores.levels import followers, level_titles
from cpl_core.exports.charts.results import factors_chart
from cpl_core.viewer.palette import VERDICT_COLOURS
from tests.support.results import CONTROL, LINE, WOBBLE, store_comparison, store_runs

RESNET, VIT = "resnet18.a1_in1k", "vit_small_patch14_dinov2.lvd142m"


def scores_of(rows, seeds=range(5)):
    """Each row is a method, its choices and its MAE."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"method": method, "choices": choices, "setting": setting_text(choices), "repeat": seed, "fold": 0}
        | {"mae": mae + rng.normal(0, 0.003), "test_share": 0.15, "tested": 5000, "answers": None}
        | {"data": "d", "condition": "plain"}
        for method, choices, mae in rows
        for seed in seeds
    )


def frozen(backbone, readout):
    """With what follows from them by default."""
    is_map = readout == "map"
    return {
        "backbone": backbone,
        "readout": readout,
        "stages": [2, 4][backbone == VIT] if is_map else "all",
    } | {
        "image_size": 224 if is_map or backbone == RESNET else 518,
        "lr": [0.003, 0.006][is_map],
        "epochs": [40, 12][is_map],
        "augment": ["none", "flip"][is_map],
    }


GRID = [
    (method, frozen(backbone, readout), 0.7 - 0.1 * (backbone == VIT) - 0.2 * (readout == "map"))
    for method, backbone, readout in product([CONTROL, LINE], [RESNET, VIT], ["map", "mean"])
]


def test_the_backbone_the_readout_and_the_layout_each_get_their_own_gain():
    (factors,) = run_factors("d", scores_of([*GRID, ("constant", {}, 2)]), CONTROL)
    table = factors.table
    assert table[["factor", "level", "against", "verdict", "pairs"]].to_numpy().tolist() == [
        ["method", LINE, CONTROL, "within the noise", 20],
        ["backbone", VIT, RESNET, "better", 20],
        ["readout", "map", "mean", "better", 20],
    ]
    assert list(table["difference"]) == pytest.approx([0, -0.1, -0.2], abs=0.003)
    assert list(table["difference"]) == pytest.approx(list(table["mean"] - table["against_mean"]))
    assert "readout includes the change in augment, learning rate and epochs" in " ".join(factors.notes)
    assert (
        finding(factors) == "On d, backbone vit_small (against resnet18) and readout map (against mean) help."
    )

    chart = factors_chart(table, "mae")
    better = [marks for marks in chart.marks if marks.colour == VERDICT_COLOURS["better"]]
    drawn = {chart.y.ticks[marks.y[0]]: marks.x[0] for marks in better}
    assert drawn == pytest.approx({"vit_small": -0.1, "map": -0.2}, abs=0.003)


def test_a_setting_that_is_varied_by_itself_is_a_factor_and_no_follower():
    rows = [{"method": LINE, "backbone": name, "image_size": size} for name, size in product("ab", [96, 160])]
    assert followers(rows) == {} and followers(rows[1:3]) == {"image_size": ["backbone"]}


def test_a_methods_constant_counts_only_where_it_is_read_and_blocks_no_match():
    soft = "soft-poisson-euclidean"
    rows = [(CONTROL, {}, 0.5), (soft, {"alpha": 2.0}, 0.3), (soft, {"alpha": 6.0}, 0.5)]
    table, _ = effects(scores_of(rows), {"method": CONTROL})
    assert table[["factor", "level", "against"]].to_numpy().tolist() == [
        ["method", soft, CONTROL],
        ["alpha", "2.0", "6.0"],
    ]
    assert list(table["difference"]) == pytest.approx([-0.1, -0.2], abs=0.005)


def test_factors_that_never_differ_alone_are_one_row_that_says_so():
    rows = [(LINE, {"dim": 64, "width": 128}, 0.5), (LINE, {"dim": 2, "width": 8}, 0.7)]
    table, notes = effects(scores_of(rows), {"method": LINE})
    assert table[["factor", "level", "against"]].to_numpy().tolist() == [["dim + width", "2 + 8", "64 + 128"]]
    assert "Dim and width are confounded" in notes[0]


def test_rows_on_other_samples_or_seeds_are_no_pair():
    rows = [(method, {"n_classes": count}, count) for method in (CONTROL, LINE) for count in (3, 9)]
    found = run_factors("spiral", scores_of(rows), CONTROL)
    assert [(own.data, own.varied) for own in found] == [
        ("spiral, n_classes 3", []),
        ("spiral, n_classes 9", []),
    ]
    apart = pd.concat([scores_of(rows[:1]), scores_of(rows[2:3], [7])], ignore_index=True)
    table, notes = effects(apart, {"method": CONTROL})
    assert table.empty and "share no seed" in notes[0]


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=2, max_size=12, unique=True))
def test_matched_rows_differ_in_the_named_factors_and_in_no_other(levels):
    rows = [dict(zip("abc", own, strict=True)) for own in levels]
    found = matched_rows(rows, list("abc"), {})
    assert found
    for names, matches in found:
        for ours, theirs in matches:
            assert {name for name in "abc" if rows[ours][name] != rows[theirs][name]} == {*names}


@given(st.lists(st.text("ab._-/", min_size=1, max_size=20), unique=True))
def test_short_names_keep_backbones_apart(names):
    assert len({*level_titles("backbone", names).values()}) == len(names)


@pytest.mark.slow
def test_a_study_of_two_backbones_and_two_sizes_fits_100_columns(tmp_path, cpl):
    methods = [CONTROL, LINE, "soft-binomial-euclidean"]
    for method, backbone, size in product(methods, [RESNET, VIT], [112, 160]):
        maes = 0.6 - 0.1 * (backbone == VIT) + np.random.default_rng([size, len(method)]).normal(0, 0.01, 3)
        settings = {"backbone": backbone, "image_size": size}
        store_runs(tmp_path / f"{backbone}{size}", method, maes, settings=settings, unused=[])
    printed = cpl("report", tmp_path).out
    lines = [line for line in printed.splitlines() if line.startswith(" ")]
    assert max(map(len, lines)) <= 100 and sum("─" in line for line in lines) == 2
    assert any(line.split()[:3] == ["Hard-Linear", "vit_small", "160"] for line in lines)
    (backbone,) = (line for line in lines if line.startswith(" Backbone"))
    assert "better" in backbone and f"vit_small is {VIT}" in printed
    assert "Kappa" not in printed and "Kappa" in cpl("report", tmp_path, "--metric", "kappa").out
    assert "What helps" not in cpl("report", tmp_path / f"{VIT}160").out


def test_a_comparisons_levels_are_set_against_its_plain_condition(tmp_path, cpl):
    def gaining(scores):
        # The forest never reads the backbone.
        is_forest = scores["method"] == "random-forest"
        scores.loc[is_forest, ["mae", "rps"]] = np.tile(0.9 + WOBBLE, 3)[:, None].repeat(2, axis=1)
        scores.loc[~is_forest & (scores["condition"] == "backbone=residual-mlp"), "mae"] -= 0.2
        return scores

    conditions = {"plain": {}, "backbone=residual-mlp": {"backbone": "residual-mlp"}, "bins=3": {"bins": 3}}
    maes = {CONTROL: 0.5, LINE: 0.5, "random-forest": 0.9}
    comparison = store_comparison(
        tmp_path, maes, gaining, conditions=conditions, settings={"backbone": "mlp"}
    )
    comparison.info.conditions = conditions
    (tmp_path / "comparison.json").write_text(comparison.info.model_dump_json())
    printed = cpl("report", tmp_path).out
    (line,) = (line.split() for line in printed.splitlines() if line.startswith(" Backbone"))
    assert (line[1], line[3], line[-1]) == ("residual-mlp", "mlp", "better")
    assert float(line[5]) == pytest.approx(-0.2, abs=0.015)
    level = comparison.scores_in("backbone=residual-mlp").query("method == @LINE")["mae"].mean()
    assert f"{level:.3f}" in printed.partition("in each condition")[2]
