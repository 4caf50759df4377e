"""Runs and comparisons on ratings: what they store, how they are scored, and the raters' row."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from sklearn.neighbors import KNeighborsClassifier

from cpl_core import DataSpec, Settings, calibrate, compare, predict, train
from cpl_core.analysis.confidence.calibration import fit_sharpness
from cpl_core.analysis.confidence.label_errors import doubt
from cpl_core.analysis.confidence.ranges import RangeOptions, fit_ranges
from cpl_core.analysis.metrics import score
from cpl_core.analysis.raters.agreement import rater_table
from cpl_core.analysis.raters.thresholds import places_on_path, raters_of
from cpl_core.analysis.reports.held_out_rater import BesideRaters
from cpl_core.analysis.reports.report import Report
from cpl_core.data.builtin.spiral import rater_offsets
from cpl_core.data.ratings import Ratings
from cpl_core.data.sources import load_dataset
from cpl_core.experiments.comparison.rivals.fitting import fit_rival
from cpl_core.grading.all_samples import sample_table
from cpl_core.grading.by_group import errors_by
from cpl_core.grading.prediction import apply_run
from cpl_core.methods.catalog import RATER
from cpl_core.runs.calibration import LabelledPredictions, read_calibration
from cpl_core.runs.reader import read_arrays
from cpl_core.training.fit import Fit
from cpl_core.training.plans import SeedPlan
from cpl_core.training.stack.grouping import group_runs
from cpl_core.watching import SILENT
from tests.support.ratings import PEOPLE, SHAPES, wide_table
from tests.support.workers import working_here

WIDE = wide_table(count=200)
GIVEN = {row["item_id"]: row[PEOPLE].dropna().to_numpy(int) for _, row in WIDE.iterrows()}
QUICK = {"epochs": 6, "snapshots": 3, "dim": 4, "width": 16, "lr": 0.02, "watcher": SILENT}


def saved(shape, folder, table=WIDE):
    SHAPES[shape][0](table).to_csv(path := folder / f"{shape}.csv", index=False)
    return path


def mean_error(answers):
    return np.mean(
        [abs(GIVEN[name] - int(said)).mean() for name, said in answers[["id", "prediction"]].to_numpy()]
    )


def rater_error(ids):
    pairs = [list(permutations(GIVEN[name], 2)) for name in ids]
    return np.mean([np.mean([abs(one - other) for one, other in own]) for own in pairs if own])


def of_two_raters(answers):
    return answers[[len(GIVEN[name]) > 1 for name in answers["id"]]]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By shape, and on the medians."""
    folder, asked = tmp_path_factory.mktemp("rated"), QUICK | {"methods": ["spaced-linear"], "umap": False}
    found = {
        shape: train(saved(shape, folder), folder / shape, **options, **asked)[0]
        for shape, (_, options) in SHAPES.items()
    }
    return found | {
        "median": train(folder / "wide.csv", folder / "m", label=PEOPLE, ratings="median", **asked)[0]
    }


def test_the_three_shapes_give_the_same_run_and_the_median_another(runs):
    weights = {name: read_arrays(run.path / "weights.safetensors") for name, run in runs.items()}
    for shape in ("long", "counts"):
        np.testing.assert_equal(weights[shape], weights["wide"])
        assert runs[shape].progress.measures == runs["wide"].progress.measures
        assert runs[shape].identity == runs["wide"].identity != runs["median"].identity
    assert not np.array_equal(*(weights[name]["method.layout.direction"] for name in ("wide", "median")))


@pytest.mark.parametrize("name", ["long", "median"])
def test_a_runs_scores_are_means_over_each_samples_ratings(runs, name):
    run, samples = runs[name], sample_table(runs[name])
    assert sum(run.info.samples.values()) == len(WIDE) == samples["id"].nunique()
    for part in ("val", "test"):
        assert run.progress.measures[part]["mae"] == pytest.approx(
            mean_error(samples[samples["part"] == part])
        )
    assert pytest.approx(run.progress.measures["val"]["mae"]) in run.progress.validation
    tested, training = samples[samples["part"] == "test"], samples[samples["part"] == "train"]
    guess = min(range(1, 5), key=lambda grade: mean_error(training.assign(prediction=grade)))
    assert run.info.median_guess["mae"] == pytest.approx(mean_error(tested.assign(prediction=guess)))
    ((_, groups),) = errors_by([run], "kind")
    for metric in ("mae", "accuracy"):
        assert np.average(groups[metric], weights=groups["samples"]) == pytest.approx(
            run.progress.measures["test"][metric]
        )


def test_fits_that_draw_differently_share_no_stack():
    spec = DataSpec(source="spiral", n_raters=3)
    plan = SeedPlan(load_dataset(spec), spec, Settings(), 0)
    fits = [Fit(replace(plan, asked=Settings(ratings=taught)), "sord") for taught in ("all", "median", "all")]
    assert group_runs(fits, None, 1e12) == [fits[::2], fits[1:2]]


def test_every_metric_counts_a_sample_once():
    rng = np.random.default_rng(0)
    table, predicted, p = rng.integers(0, 4, (50, 2)), rng.integers(0, 4, 50), rng.dirichlet(np.ones(4), 50)
    # Half of the samples have each of their ratings three times over.
    ratings = Ratings.gathered(np.repeat(np.arange(50), 2), table.ravel(), np.repeat([1.0, 3.0], 50))
    found = score(ratings, predicted, p)
    assert found == pytest.approx(score(table.ravel(), predicted.repeat(2), p.repeat(2, axis=0)))
    assert found["kappa"] == pytest.approx(
        cohen_kappa_score(table.ravel(), predicted.repeat(2), weights="quadratic")
    )


@pytest.mark.parametrize("shape", ["wide", "counts"])
def test_the_raters_row_and_the_models_difference_equal_a_plain_computation(runs, shape):
    report, samples = Report([runs[shape]]), sample_table(runs[shape])
    tested, rows = of_two_raters(samples[samples["part"] == "test"]), report.numbers().set_index("method")
    assert rows["mae"][RATER] == pytest.approx(rater_error(tested["id"])) and len(rows) == 3
    beside = BesideRaters(report.run_scores[shape]).differences.loc["spaced-linear"]
    gaps = [
        mean_error(tested[place : place + 1]) - rater_error([name]) for place, name in enumerate(tested["id"])
    ]
    assert beside["difference"] == pytest.approx(np.mean(gaps)) == -rows["difference"][RATER]
    plain_margin = 2 * np.std(gaps, ddof=1) / np.sqrt(len(gaps))
    assert plain_margin < beside["ci_high"] - beside["difference"] < 1.5 * plain_margin
    results, raters = report.sections()
    assert "A held-out rater" in list(results.table["Method"]) and "held-out rater" in raters.title
    assert "does not make it right" in raters.finding and "Krippendorff" in raters.finding


@pytest.mark.parametrize("shape", SHAPES)
def test_new_samples_are_scored_and_calibrate_by_their_ratings(runs, shape, tmp_path):
    run, new = runs[shape], wide_table(1, 30).assign(size=lambda own: own["size"] + 0.0005)
    new.loc[0, PEOPLE] = np.nan
    path = saved(shape, tmp_path, new)
    said = predict(run, new.drop(columns=PEOPLE))["prediction"].astype(int)
    measures = apply_run(run, DataSpec(source=str(path))).measures()
    assert measures["graded"] == 29
    assert measures["mae"] == pytest.approx(new[PEOPLE].sub(said, axis=0).abs().mean(axis=1).mean())
    assert calibrate(run, path).fitted.ratings.counts.sum() == new[PEOPLE].count().sum()
    assert len(calibrate(run).fitted.truth) == run.info.samples["val"]


def test_a_run_holds_what_the_viewer_draws_of_its_raters(runs):
    run, found = runs["long"], raters_of(runs["long"])
    assert found.votes.tolist() == [
        np.bincount(GIVEN[name] - 1, minlength=4).tolist() for name in run.tracked.texts.ids
    ]
    assert found.names == PEOPLE and found.thresholds.shape == (len(run.epochs), 3, 3)
    assert found.thresholds[-1, 0, 1] > found.thresholds[-1, 2, 1]
    assert found.closeness[-1] == pytest.approx(np.minimum(found.confusion, run.arrays(-1)["q"]).sum() / 4)
    assert raters_of(runs["counts"], [0]).thresholds.shape == (1, 0, 3)
    corner = np.array([[0.0, 0], [2, 0], [2, 4]])
    assert list(places_on_path(np.array([[-2, 1], [1, -5], [3, 1], [2, 8]]), corner, False)) == [
        -1,
        0.5,
        1.25,
        3,
    ]


@pytest.mark.slow
@working_here()
def test_a_comparison_scores_tunes_and_keeps_by_the_ratings(tmp_path):
    methods = ["hard-linear", "ordinal-logistic", "gradient-boosting", KNeighborsClassifier()]
    brief = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 2, "workers": 1, "record": False}
    found = compare(saved("long", tmp_path), tmp_path / "out", rater="who", methods=methods, **brief, **QUICK)
    assert found.info.data["long"].samples == len(WIDE) and not found.info.failures
    maes = found.predictions.groupby(["method", "fold"]).apply(mean_error)
    assert dict(found.scores.set_index(["method", "fold"])["mae"]) == pytest.approx(dict(maes), abs=1e-5)
    report, folds = Report(compared=[found]), found.predictions.query("method == 'constant'").groupby("fold")
    rows = report.numbers().set_index("method")
    assert rows["mae"][RATER] == pytest.approx(folds["id"].apply(rater_error).mean())
    assert rows["ci_low"][RATER] < rows["difference"][RATER] < rows["ci_high"][RATER]
    assert list(report.raters()["ratings"]) == list(WIDE[PEOPLE].count())
    kept = read_calibration(found.best().path).fitted.ratings
    assert kept.totals.max() == 3 and not kept.names


@pytest.mark.parametrize("method", ["ordinal-logistic", "random-forest"])
@pytest.mark.parametrize(("taught", "wanted"), [("all", [0.6, 0.4]), ("median", [1, 0])])
def test_a_rival_learns_from_all_ratings(method, taught, wanted, tmp_path):
    pd.DataFrame({"x": np.arange(60.0), "low": 3, "high": 2}).to_csv(tmp_path / "t.csv", index=False)
    spec = DataSpec(source=str(tmp_path / "t.csv"), counts=["low", "high"])
    trial = (
        {"target": "classes", "n_estimators": 30, "min_samples_leaf": 40} if method == "random-forest" else {}
    )
    fitted = fit_rival(
        method, trial, SeedPlan(load_dataset(spec), spec, Settings(ratings=taught), 0), np.zeros((60, 1))
    )
    np.testing.assert_allclose(fitted(np.zeros((1, 1)))[0], wanted, atol=0.12)


def test_calibration_and_ranges_are_of_one_raters_grade():
    rng = np.random.default_rng(0)
    p = np.exp(-np.square(np.arange(7) - rng.uniform(0, 6, (3000, 1))) / 3)
    p /= p.sum(axis=1, keepdims=True)
    votes = rng.multinomial(5, p)
    graded = LabelledPredictions(
        p, p.argmax(axis=1), ratings := Ratings.gathered(*np.nonzero(votes), votes[votes > 0])
    )
    assert fit_sharpness(p, ratings) == pytest.approx(1, abs=0.05) and fit_sharpness(p, ratings.medians) > 2
    old, new = graded.rows(np.arange(1500)), graded.rows(np.arange(1500, 3000))
    covered = [
        new.ratings.mean(fit_ranges(fitted, RangeOptions()).covers(new)).mean()
        for fitted in (old, LabelledPredictions(old.p, old.predicted, old.labels))
    ]
    assert covered[0] == pytest.approx(0.9, abs=0.015) and covered[1] < 0.8


def test_a_disputed_sample_is_no_wrong_label():
    p = np.tile([0.02, 0.03, 0.05, 0.9], (3, 1))
    ratings = Ratings.gathered([0, 0, 1, 1, 2, 2], [0, 3, 0, 0, 0, 1])
    disputed, agreed, both_far = doubt(p, ratings)
    assert disputed == 0 and agreed > both_far > 0.9 and doubt(p, ratings.medians)[0] > 0.9


def test_the_spirals_raters_have_the_strictness_that_they_were_given():
    found = rater_table(load_dataset(DataSpec(source="spiral", n_raters=7)).ratings)
    assert np.corrcoef(found["offset"], rater_offsets(7))[0, 1] > 0.99


def test_a_run_that_took_raters_columns_as_inputs_still_resumes(tmp_path):
    path = saved(
        "wide",
        tmp_path,
        WIDE.assign(grade=WIDE[PEOPLE].max(axis=1)).rename(columns={"ann": "rater1", "bo": "rater2"}),
    )
    asked = QUICK | {"methods": ["sord"], "umap": False, "epochs": 1, "tracked": 20}
    (before,) = train(path, tmp_path, with_columns=True, **asked)
    (again,) = train(path, tmp_path, **asked)
    assert again.identity == before.identity and "rater1" in [code.name for code in again.info.columns]


def test_the_command_trains_on_ratings_and_exports_their_raters(runs, tmp_path, cpl):
    labels = [word for name in PEOPLE for word in ("--label", name)]
    asked = ["--method", "sord", "--epochs", 1, "--no-umap", "--out", tmp_path]
    printed = cpl("train", saved("wide", tmp_path), *labels, *asked)
    assert "by 3 raters" in printed.err + printed.out and "A held-out rater" in printed.out
    cpl("export", tmp_path, "-o", tmp_path / "raters.csv", "--table", "raters")
    table = pd.read_csv(tmp_path / "raters.csv").set_index("rater")
    assert list(table.index) == PEOPLE and list(table["ratings"]) == list(WIDE[PEOPLE].count())
    assert table["offset"]["ann"] < -0.4 and table["offset"]["cy"] > 0.4
    refused = cpl("export", runs["counts"].path, "-o", tmp_path / "r.csv", "--table", "raters", status=2)
    assert "no named raters" in refused.err
