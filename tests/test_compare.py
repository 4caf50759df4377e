"""`cpl compare`: the same folds and budget for all, choices from validation data alone, and nothing lost."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from statsmodels.miscmodels.ordinal_model import OrderedModel
from threadpoolctl import threadpool_limits

from cpl_core import METHODS, DataSpec, Settings, UserError, compare, create_method, train
from cpl_core.analysis.metrics import median_class
from cpl_core.analysis.reports.report import condition_titles
from cpl_core.cli.command_lines import comparison_line
from cpl_core.cli.compare import _swept
from cpl_core.data.folds import fold_parts
from cpl_core.data.splits import TEST
from cpl_core.experiments.comparison import command, tasks
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.folder import work_folder
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import DEFAULT_METHODS, ComparisonRequest
from cpl_core.experiments.comparison.rivals import fitting
from cpl_core.experiments.comparison.rivals.fitting import (
    Part,
    fit_rival,
    gradient_boosting,
    ordinal_logistic,
)
from cpl_core.experiments.comparison.sources import named_specs
from cpl_core.experiments.comparison.spaces import trials_for
from cpl_core.methods.catalog import RIVALS
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.writer import RunWriter
from cpl_core.training import plans
from cpl_core.training.defaults import resolve_settings
from cpl_core.watching import Watcher
from tests.support.processes import ROOT, wait_until
from tests.support.samples import graded_table, save_images
from tests.support.workers import working_here

BRIEF = {"folds": 2, "repeats": 1, "trials": 2, "inner_folds": 2, "epochs": 3, "snapshots": 2}
FLAGS = [word for name, value in BRIEF.items() for word in (f"--{name.replace('_', '-')}", value)]
PAIR = ["upl-euclidean", "hard-linear"]


@pytest.fixture
def here(monkeypatch):
    """Lists the entries that are trained. A forest needs only a few of its trees to show that it takes part."""
    monkeypatch.setitem(fitting._FITTERS, "random-forest", partial(fitting.random_forest, n_estimators=20))
    with working_here() as taken:
        yield taken


@pytest.fixture
def no_charts(monkeypatch, here):
    monkeypatch.setattr(command, "save_figures", lambda *_: None)


@pytest.fixture
def scores_alone(monkeypatch, no_charts, here):
    """Saves the time of what follows from the scores."""
    monkeypatch.setattr(command, "keep_winners", lambda *_: None)
    return here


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


def test_ordinal_logistic_agrees_with_statsmodels_proportional_odds():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 3))
    labels = np.digitize(vectors @ [1.5, -1, 0] + rng.logistic(size=3000), [-2, 0, 1])
    known = OrderedModel(labels, vectors, distr="logit").fit(method="bfgs", disp=False).predict(vectors)
    part = Part(vectors, labels)
    assert abs(ordinal_logistic(part, part, 4, 0, C=1000)(vectors) - known).max() < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_every_method_can_decide_by_the_median(method):
    torch.manual_seed(0)
    p, predicted = create_method(method, 4, 6, decision="median").decode(3 * torch.randn(50, 4))
    assert predicted.tolist() == median_class(p.detach().numpy()).tolist()


@pytest.mark.slow
def test_it_resumes_grows_and_refuses_to_mix_experiments(table, tmp_path, scores_alone):
    class Stop(Watcher):
        def progress(self, task, done, total):
            if done >= 4:
                raise KeyboardInterrupt

    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        compare(table, out, methods=PAIR, watcher=Stop(), **BRIEF)
    with pytest.raises(UserError, match="has not finished"):
        Comparison(out).scores_in("plain")
    resumed = compare(table, out, methods=PAIR, **BRIEF)
    assert len(scores_alone) == len(set(scores_alone)) == 4
    shutil.rmtree(resumed.runs("graded")[0].path)
    grown = compare(table, out, methods=[*PAIR, "sord"], **BRIEF)
    assert [entry.method for entry in scores_alone[4:]] == ["upl-euclidean", "sord", "sord"] and len(
        grown.runs("graded")
    ) == 3
    assert grown.scores.equals(compare(table, tmp_path / "whole", methods=[*PAIR, "sord"], **BRIEF).scores)
    with pytest.raises(UserError, match="trials was 2, now 3"):
        compare(table, out, methods=PAIR, **BRIEF | {"trials": 3})
    graded_table(seed=1).to_csv(table, index=False)
    with pytest.raises(UserError, match="graded has changed"):
        compare(table, out, methods=PAIR, **BRIEF)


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


@pytest.mark.slow
def test_images_are_compared_and_frozen_ones_meet_the_rivals(tmp_path, scores_alone):
    images = save_images(tmp_path / "pictures", size=(32, 32))
    brief = BRIEF | {
        "methods": ["hard-linear", *RIVALS],
        "epochs": 1,
        "trials": 1,
        "inner_folds": 1,
        "record": False,
    }
    raw = compare(images, tmp_path / "raw", **brief)
    assert (
        raw.info.methods == ["hard-linear", "constant"]
        and "They need vectors" in raw.info.data["pictures"].notes[-1]
    )
    model = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32}
    assert set(compare(images, tmp_path / "frozen", **brief | model).scores["method"]) == {
        "hard-linear",
        *RIVALS,
        "constant",
    }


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


def test_a_users_own_scores_are_never_overwritten(table, tmp_path, cpl):
    (tmp_path / "scores.csv").write_text("mine")
    assert "no comparison wrote" in cpl("compare", table, "--out", tmp_path, status=2).err
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_killed_command_leaves_no_worker_and_ray_finishes_its_work(table, tmp_path, ray_address):
    out, asked = tmp_path / "out", [word for name in PAIR for word in ("--method", name)]
    words = [sys.executable, "-m", "cpl_core", "compare", table, "--out", out, "--workers", 1, *asked, *FLAGS]
    process = psutil.Popen(list(map(str, words)), cwd=ROOT, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: any(work_folder(out).glob("[!.]*.json")))
        workers = process.children()
    finally:
        process.kill()
    wait_until(
        lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)
    )
    finished = compare(table, out, methods=PAIR, address=ray_address, **BRIEF)
    assert len(finished.scores) == 6 and not finished.info.failures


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
def test_a_folder_only_ever_gains_results(table, tmp_path, no_charts):
    class Cancel(Watcher):
        def progress(self, task, done, total):
            raise KeyboardInterrupt

    out, other = tmp_path / "out", tmp_path / "=other.csv"
    graded_table(60, 1).to_csv(other, index=False)
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False}
    first = compare(table, out, methods=PAIR, **asked)
    scores, lines = (
        first.scores,
        {file: set(file.read_text().splitlines()[1:]) for file in out.glob("[sp]*.csv")},
    )
    with pytest.raises(KeyboardInterrupt):
        compare(other, out, methods=["sord"], watcher=Cancel(), **asked)
    assert Comparison(out).scores.equals(scores)
    assert compare(table, out, methods=["hard-linear"], **asked).scores.equals(scores)
    grown = compare(other, out, methods=[*RIVALS, "sord"], **asked)
    assert all(before <= set(file.read_text().splitlines()) for file, before in lines.items())
    assert list(grown.info.data) == list(grown.scores["data"].unique()) == ["graded", "=other"]
    assert (
        grown.info.methods == [*PAIR, "sord", *RIVALS, "constant"] and grown.info.control == "upl-euclidean"
    )
    assert set(pd.read_csv(out / "trials.csv")["method"]) == {*PAIR, "sord", *RIVALS}
    guesses = grown.predictions.query("method == 'constant' and data == 'graded'")
    assert set(guesses["prediction"]) == {"4"} and set(scores.query("method == 'constant'")["mae"]) == {1.0}


def test_boosting_stops_by_the_weighed_validation_samples():
    vectors = np.random.default_rng(0).normal(size=(200, 1))
    labels = (vectors[:, 0] > 0).astype(int)
    # The samples that count agree with training, and the many that do not count contradict it.
    counts = np.arange(200) < 20
    val = Part(vectors, np.where(counts, labels, 1 - labels), counts.astype(float))
    with threadpool_limits(1):
        weighed, plain = (
            gradient_boosting(Part(vectors, labels), stop, 2, 0, "classes")(vectors).max(axis=1).mean()
            for stop in (val, val._replace(weights=None))
        )
    assert weighed > 0.99 > 0.9 > plain


@pytest.mark.slow
def test_any_scikit_learn_estimator_takes_part(table, tmp_path, here, no_charts):
    control = make_pipeline(StandardScaler(), Ridge())
    others = [
        LinearSVC(),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=2),
        Ridge(alpha=1e9),
    ]
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False, "control": control}
    result = compare(table, tmp_path / "out", methods=["sord", control, *others], **asked)
    maes = result.scores.groupby("method")["mae"].mean()
    assert maes[["ridge", "linearsvc", "kneighborsclassifier"]].max() < 0.4 and maes["ridge-2"] > 0.5
    assert result.info.control == "ridge" and not result.info.failures and not hasattr(others[0], "coef_")
    done = len(here)
    compare(table, tmp_path / "out", methods=["sord", LinearSVC()], **asked)
    with pytest.raises(UserError, match="linearsvc has changed"):
        compare(table, tmp_path / "out", methods=["sord", LinearSVC(C=2)], **asked)
    assert len(here) == done
    with pytest.raises(UserError, match="Pass a classifier or a regressor"):
        compare(table, tmp_path / "other", methods=[StandardScaler()])


@pytest.mark.slow
def test_the_number_of_grades_can_be_swept(tmp_path, no_charts):
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False, "methods": ["regression"]}
    result = compare(graded_table(), tmp_path, label="size", bins=3, sweep={"bins": ["6"]}, **asked)
    assert result.predictions.groupby("condition")["label"].nunique().to_dict() == {"plain": 3, "bins=6": 6}
    assert list(condition_titles(result, result.scores).values()) == ["3 grades", "6 grades"]
    assert len(result.info.data["data"].classes) == 3


LEAST = BRIEF | {"trials": 1, "inner_folds": 1, "methods": ["sord"]}


@pytest.mark.slow
def test_conditions_that_look_alike_each_have_their_run_to_play(table, tmp_path, scores_alone):
    values = ["query? ", "query: ", "Query: "]
    for swept in (values[:1], values[::-1]):
        result = compare(table, tmp_path / "out", sweep={"text_prefix": swept}, **LEAST)
    runs = [run for value in values for run in result.runs("graded", f"text_prefix={value}")]
    assert [run.info.settings["text_prefix"] for run in runs] == values and not result.info.failures
    assert len({str(run.path).casefold() for run in runs}) == 3
    assert runs[0].path.parent.name == "graded+text_prefix=query__"
    with pytest.raises(UserError, match="Graded would share its folders with graded"):
        compare({"Graded": graded_table(seed=1)}, tmp_path / "out", **LEAST)


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop", [OSError(28, "No space left on device"), SystemExit()], ids=["full", "killed"]
)
def test_folds_are_kept_when_their_run_to_play_cannot_be_recorded(
    stop, table, tmp_path, scores_alone, monkeypatch
):
    def fail(*_, **__):
        raise stop

    with monkeypatch.context() as broken, suppress(SystemExit):
        broken.setattr(RunWriter, "start", fail)
        result = compare(table, tmp_path / "out", **LEAST)
        assert list(result.scores.query("method == 'sord'")["fold"]) == [0, 1]
        (failure,) = result.info.failures
        assert "scores are kept" in failure and "No space" in failure
    monkeypatch.setattr(tasks, "tune", fail)
    result = compare(table, tmp_path / "out", **LEAST)
    assert len(result.scores.query("method == 'sord'")) == 2
    assert len(result.runs("graded")) == 1 and not result.info.failures


@pytest.mark.slow
def test_a_training_fold_with_one_class_has_a_result(tmp_path, no_charts):
    # The one group with the higher grade is in the first fold's test set, or in the second's.
    frame = graded_table(60).assign(grade=np.arange(60) // 50, site=np.arange(60) // 10)
    asked = LEAST | {"methods": ["sord", *RIVALS, LinearSVC()], "record": False}
    result = compare(frame, tmp_path, label="grade", group="site", **asked)
    assert not result.info.failures and (result.scores.groupby("method").size() == 2).all()
    fold = result.predictions.query("label == '1'")["fold"].iloc[0]
    guesses = result.predictions.query(f"fold == {fold} and method != 'sord'")
    assert set(guesses["prediction"]) == {"0"} and set(guesses["method"]) >= {*RIVALS, "linearsvc"}


@pytest.mark.slow
def test_weights_reach_an_estimator_within_others_or_their_lack_is_named(tmp_path, scores_alone):
    frame = graded_table(200).assign(grade=(np.arange(200) % 20 < 2).astype(int))[["weight", "grade"]]
    guess = make_pipeline(StandardScaler(), DummyClassifier())
    search = make_pipeline(GridSearchCV(guess, {"standardscaler__with_std": [True]}, cv=2))
    methods = ["sord", search, KNeighborsClassifier(), GridSearchCV(KNeighborsClassifier(), {"p": [1]})]
    asked = LEAST | {"methods": methods, "record": False, "class_weights": "balanced"}
    result = compare(frame, tmp_path, label="grade", **asked)
    # Each class then has a probability of a half. With no weights it would be 0.09.
    assert result.scores.query("method == 'dummyclassifier'")["rps"].tolist() == pytest.approx([0.25] * 2)
    assert len(result.info.failures) == 2
    assert all("KNeighborsClassifier cannot weigh" in failure for failure in result.info.failures)


@pytest.mark.slow
def test_an_estimator_that_fails_on_one_fold_keeps_the_others(table, tmp_path, scores_alone, monkeypatch):
    def fail_on_the_second(method, trial, plan, vectors):
        if plan.spec.fold == 1:
            raise ValueError("too few neighbours")
        return fit_rival(method, trial, plan, vectors)

    monkeypatch.setattr(fitting, "fit_rival", fail_on_the_second)
    result = compare(table, tmp_path / "out", **LEAST | {"record": False, "methods": ["ordinal-logistic"]})
    assert list(result.scores.query("method == 'ordinal-logistic'")["fold"]) == [0]
    assert "too few neighbours" in result.info.failures[0]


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
