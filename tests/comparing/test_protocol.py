"""The same folds and budget for all, choices from validation data alone, and what is compared."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from cpl_core import METHODS, DataSpec, Settings, compare, create_method, train
from cpl_core.analysis.metrics import median_class
from cpl_core.analysis.reports.report import condition_titles
from cpl_core.cli.command_lines import comparison_line
from cpl_core.cli.compare import _swept
from cpl_core.data.folds import fold_parts
from cpl_core.data.splits import TEST
from cpl_core.experiments.comparison import tasks
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.folder import work_folder
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import DEFAULT_METHODS, ComparisonRequest
from cpl_core.experiments.comparison.sources import named_specs
from cpl_core.experiments.comparison.spaces import trials_for
from cpl_core.methods.catalog import RIVALS
from cpl_core.runs.comparison import Comparison
from cpl_core.training import plans
from cpl_core.training.defaults import resolve_settings
from tests.comparing.brief import BRIEF, FLAGS, LEAST, PAIR
from tests.support.samples import graded_table


@pytest.mark.slow
def test_every_sample_is_tested_once_a_repeat_on_the_same_folds(tmp_path, cpl, here):
    words = dict(zip(range(3, 7), ["poor", "NA", "=good", "01"], strict=True))
    table = graded_table().assign(grade=lambda rows: rows["grade"].map(words), shop=np.arange(160) // 4)
    table.replace({"NA": "so-so"}).to_csv(tmp_path / "data.csv", index=False)
    options = [
        "--label",
        "grade",
        "--classes",
        "poor,so-so,=good,01",
        "--group",
        "shop",
        "--out",
        tmp_path / "out",
    ]
    methods = [f"--method={name}" for name in (*PAIR, *RIVALS)]
    printed = cpl("compare", tmp_path / "data.csv", *options, *methods, *FLAGS, "--repeats", 2).out
    assert printed.startswith("On data, ") and printed == cpl("report", tmp_path / "out").out
    assert (tmp_path / "out" / "differences.png").read_bytes().startswith(b"\x89PNG")

    comparison = Comparison(tmp_path / "out")
    scores, predictions = comparison.scores, comparison.predictions
    assert list(scores["method"].unique()) == [*PAIR, *RIVALS, "constant"] and len(scores) == 6 * 2 * 2
    assert scores[["mae", "accuracy", "rps", "val_mae", "class_mae"]].notna().all(axis=None)
    folds = predictions.pivot(index=["repeat", "id"], columns="method", values="fold")
    assert len(folds) == 2 * 160 and (folds.nunique(axis=1) == 1).all()
    assert not folds.loc[0].equals(folds.loc[1])
    shops = (predictions["id"].astype(int) - predictions["id"].astype(int).min()) // 4
    assert (predictions.groupby(["repeat", shops])["fold"].nunique() == 1).all()
    ranks = predictions[["label", "prediction"]].map(["poor", "so-so", "'=good", "01"].index)
    errors = (ranks["label"] - ranks["prediction"]).abs()
    again = errors.groupby([predictions[key] for key in ("method", "repeat", "fold")], sort=False).mean()
    assert list(again) == pytest.approx(list(scores["mae"]))
    assert scores.groupby("method")["mae"].mean()[list(RIVALS)].max() < 0.3
    assert (
        pd.read_csv(tmp_path / "out" / "trials.csv").groupby(["method", "repeat", "fold"]).size() == 2
    ).all()

    run = comparison.runs("data")[1]
    chosen = json.loads(scores.query("method == 'hard-linear'")["settings"].iloc[0])
    assert chosen.items() <= run.info.settings.items()
    tested = np.array(run.tracked.texts.ids)[run.tracked.parts == TEST]
    assert set(tested) == set(predictions.query("repeat == 0 and fold == 0")["id"])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["soft-binomial-cosine", *RIVALS])
def test_changing_the_test_labels_changes_no_choice(method, table, tmp_path, monkeypatch, here):
    request = ComparisonRequest(
        data=[DataSpec(source=str(table))],
        out=str(tmp_path),
        trials=4,
        inner_folds=3,
        settings={"epochs": 4},
        record=False,
    )
    brief = ComparisonPlan(request, named_specs(request.data, "labels", 5), "labels")
    entry = Entry("graded", "plain", method, 0, 0)
    plan = brief.plan(entry)
    true, is_test = plan.dataset.labels, plan.parts == TEST
    ((_, before),) = tasks.run_task(brief, [entry], "cpu", lambda done: None)
    shutil.rmtree(work_folder(tmp_path))
    # The folds are stratified, so they are held to those of the true labels.
    monkeypatch.setattr(plans, "fold_parts", lambda _, *rest: fold_parts(true, *rest))
    monkeypatch.setattr(
        ComparisonPlan, "dataset", lambda *_: replace(plan.dataset, labels=np.where(is_test, 3 - true, true))
    )
    ((_, after),) = tasks.run_task(brief, [entry], "cpu", lambda done: None)
    assert (after.tried, after.predicted) == (before.tried, before.predicted)
    assert after.measures["mae"] > before.measures["mae"] + 0.3


@pytest.mark.parametrize("method", [*METHODS, *RIVALS])
def test_each_method_has_the_same_budget_over_settings_that_it_reads(method):
    defaults = resolve_settings(Settings(), graded_table())
    trials = trials_for(method, defaults, {"dropout"}, 8)
    assert len({repr(trial) for trial in trials}) == 8 and "dropout" not in trials[0]
    assert trials_for(method, defaults, {"dropout"}, 3) == trials[:3]
    if method in RIVALS:
        return

    def loss(**options):
        torch.manual_seed(0)
        return create_method(method, 4, 5, **options).loss(torch.randn(20, 4), torch.arange(20) % 5).item()

    numbers = {
        name: value for name, value in create_method(method, 4, 5).blueprint.options if type(value) is float
    }
    read = {name for name, value in numbers.items() if loss(**{name: 3 * value}) != loss()}
    assert read == {name for name in numbers if len({trial.get(name) for trial in trials}) > 1}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_can_decide_by_the_median(method):
    torch.manual_seed(0)
    p, predicted = create_method(method, 4, 6, decision="median").decode(3 * torch.randn(50, 4))
    assert predicted.tolist() == median_class(p.detach().numpy()).tolist()


@pytest.mark.slow
def test_several_tables_give_ranks_and_a_sweep_gives_a_map(tmp_path, cpl, here):
    for folder, rows in (("a", graded_table(60).assign(note=0.5)), ("b", graded_table(60, 1))):
        (tmp_path / folder).mkdir()
        rows.to_csv(tmp_path / folder / "007.csv", index=False)
    request = ComparisonRequest(
        data=[DataSpec(source=str(tmp_path / name / "007.csv"), drop=["note"]) for name in "ab"],
        out=str(tmp_path / "out"),
        methods=[*PAIR],
        sweep={"hide_class": [4], "dim": [1]},
        settings={"epochs": 2},
        record=False,
        **{"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1},
    )
    printed = cpl(*shlex.split(comparison_line(request))[1:], "--method", "hard-semicircular", status=1)
    assert "Hard-Semicircular failed on a/007 with dim=1: hard-semicircular needs a plane" in printed.err
    assert "Over 2 data sets" in printed.out and "class 4 hidden" in printed.out
    assert all((tmp_path / "out" / name).exists() for name in ("ranks.png", "map.png"))
    scores = Comparison(tmp_path / "out").scores
    assert set(scores["data"]) == {"a/007", "b/007"} and not (tmp_path / "out" / "runs").exists()
    assert set(scores.dropna(subset="hidden_found")["condition"]) == {"hide_class=4"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "hard-lineer"], "Did you mean 'hard-linear'"),
        (["--method", "sord", "--sweep", "backbone=mlp,resnet18"], "needs images or text"),
        (["--sweep", "trainsize=5"], "Did you mean 'train_size'"),
        (["--sweep", "dim"], "SETTING=A,B"),
        (["--train-size", 20, "--train-size", 900], "graded: --train-size is 900"),
        (["--folds", 1], "folds"),
        (["--label-noise", 2], "label_noise"),
        (["--repeats", 100, "--folds", 100, "--trials", 1000], "the limit"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(options, message, table, tmp_path, cpl):
    assert message in cpl("compare", table, "--out", tmp_path / "out", *options, status=2).err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_method_with_its_own_learning_rate_keeps_its_control(table, tmp_path, cpl):
    brief = {"seeds": [0, 1], "epochs": 1, "snapshots": 2, "umap": False}
    train(table, tmp_path / "runs", methods=["upl-euclidean"], **brief)
    train(table, tmp_path / "runs", methods=["hard-linear"], lr=0.02, **brief)
    train(table, tmp_path / "runs", methods=["sord"], train_size=30, **brief)
    cpl("export", tmp_path / "runs", "-o", tmp_path / "results.csv")
    paired = pd.read_csv(tmp_path / "results.csv").set_index("method")["difference"].notna()
    assert paired["hard-linear"] and not paired["sord"]


@pytest.mark.slow
def test_the_number_of_grades_can_be_swept(tmp_path, no_charts):
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False, "methods": ["regression"]}
    result = compare(graded_table(), tmp_path, label="size", bins=3, sweep={"bins": ["6"]}, **asked)
    assert result.predictions.groupby("condition")["label"].nunique().to_dict() == {"plain": 3, "bins=6": 6}
    assert list(condition_titles(result, result.scores).values()) == ["3 grades", "6 grades"]
    assert len(result.info.data["data"].classes) == 3


@pytest.mark.parametrize(
    ("asked", "run"),
    [
        ({"methods": PAIR}, PAIR),
        ({"methods": ["random-forest", "sord"]}, ["sord", "random-forest"]),
        ({"methods": ["random-forest"]}, ["random-forest"]),
        ({"methods": ["sord"], "control": "ordinal-logistic"}, ["sord", "ordinal-logistic"]),
        ({"methods": ["all"]}, [*METHODS, *RIVALS]),
        ({}, [*DEFAULT_METHODS, *RIVALS]),
    ],
)
def test_naming_the_methods_gives_those_methods(asked, run):
    request = ComparisonRequest(data=[{"source": "spiral"}], out="", **asked)
    assert [*request.networks(), *request.on_vectors()] == run and request.chosen_control() in run


@pytest.mark.slow
def test_the_winner_comes_from_any_level_that_leaves_the_problem_as_it_is(table, tmp_path, no_charts):
    # At the given rate it learns nothing.
    asked = LEAST | {"record": False, "lr": 1e-7, "epochs": 8}
    sweep = {"backbone": ["residual-mlp", "mlp"], "lr": [1e-7, 0.02], "label_noise": [0.5]}
    result = compare(table, tmp_path / "out", sweep=sweep, **asked)
    assert list(result.info.conditions) == ["plain", "backbone=mlp", "lr=0.02", "label_noise=0.5"]
    best = result.best()
    assert (best.info.settings["backbone"], best.info.settings["lr"]) == ("residual-mlp", 0.02)
    assert best.info.vote.mae == pytest.approx(
        result.scores_in("lr=0.02").query("method == 'sord'")["mae"].mean()
    )
    written = (best.path / "weights.safetensors").stat().st_mtime_ns
    compare(table, tmp_path / "out", backbone="residual-mlp", **asked)
    assert (best.path / "weights.safetensors").stat().st_mtime_ns == written

    easier = compare(
        table, tmp_path / "easier", sweep={"label_noise": [0]}, **asked | {"lr": 0.02, "label_noise": 0.9}
    )
    assert easier.scores.query("method == 'sord'").groupby("condition")["val_mae"].mean().idxmin() != "plain"
    assert easier.best().info.settings["label_noise"] == 0.9


def test_the_command_sweeps_prefixes_with_their_spaces():
    swept = _swept(['text-prefix=query: ,"query, then: "', "dim=2, 4"], {})
    assert swept == {"text_prefix": ["query: ", "query, then: "], "dim": ["2", "4"]}
