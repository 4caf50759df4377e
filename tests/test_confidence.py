"""Calibration, ranges of grades and the columns' importance."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import CPLClassifier, Recorder, UserError, calibrate, importance, open_run, predict, train
from cpl_core.analysis.confidence.calibration import (
    errors_after_handing_over,
    fit_sharpness,
    probability_scores,
    sharpened,
)
from cpl_core.analysis.confidence.ranges import RangeOptions, fit_ranges, samples_needed
from cpl_core.analysis.metrics import count_peaks
from cpl_core.common.locations import DEMOS
from cpl_core.runs import explanations
from cpl_core.runs.calibration import read_calibration, require_calibration
from cpl_core.runs.reader import find_runs
from cpl_core.viewer.views import run_view
from tests.support.processes import ROOT
from tests.support.results import drawn
from tests.support.runs import BRIEFLY_LEARNED
from tests.support.samples import GRADES, graded_table


@given(st.integers(0, 999), st.integers(2, 12), st.floats(0.05, 50))
def test_calibration_adds_no_peak_and_keeps_the_most_probable_class(seed, classes, sharpness):
    p = drawn(seed, 50, classes).p
    after = sharpened(p, sharpness)
    np.testing.assert_allclose(after.sum(axis=1), 1)
    assert (count_peaks(after) <= count_peaks(p)).all() and (after.argmax(axis=1) == p.argmax(axis=1)).all()


def test_a_bump_too_faint_to_be_a_peak_does_not_become_one():
    faint = np.array([[1.0, 1e-12, 5e-8]])
    assert count_peaks(faint) == count_peaks(sharpened(faint, 0.3)) == 1


def test_calibration_undoes_a_known_blur():
    truth = drawn(0, 5000)
    blurred = sharpened(truth.p, 1 / 3)
    assert fit_sharpness(blurred, truth.labels) == pytest.approx(3, rel=0.05)
    assert probability_scores(truth.p, truth.labels)["calibration_error"] < 0.02
    assert probability_scores(blurred, truth.labels)["calibration_error"] > 0.2
    by_hand = probability_scores(np.array([[0.75, 0.25]] * 2), np.array([0, 1]))
    assert by_hand == pytest.approx(
        {"rps": 0.3125, "log_loss": -np.log(0.1875) / 2, "calibration_error": 0.25}
    )
    errors = errors_after_handing_over(truth, 1.0, np.array([0, 0.5]))
    assert errors[0] == np.abs(truth.predicted - truth.labels).mean() > 1.5 * errors[1]


@given(st.integers(0, 999), st.integers(20, 45), st.sampled_from([0.5, 0.8, 0.9]), st.booleans())
def test_each_sample_left_out_in_turn_is_covered_as_often_as_promised(seed, count, coverage, allow_empty):
    """Which is the guarantee itself, with no chance in it."""
    graded, rows = drawn(seed, count, 3), np.arange(count)
    for by_grade in (False, True):
        options = RangeOptions(coverage=coverage, by_grade=by_grade, allow_empty=allow_empty)
        held = np.array([fit_ranges(graded.rows(rows != row), options).covers(graded)[row] for row in rows])
        for group in [graded.labels == grade for grade in set(graded.labels)] if by_grade else [rows >= 0]:
            assert held[group].mean() >= min(coverage, 1 - 1 / group.sum()) - 1e-9
        if allow_empty and not by_grade and count_peaks(graded.p).max() == 1:
            assert held.mean() <= coverage + 1 / count + 1e-9


@given(st.integers(0, 999), st.integers(2, 9))
def test_a_range_holds_the_prediction_and_grows_with_the_coverage(seed, classes):
    graded = drawn(seed, 60, classes)
    (low, high), (lower, higher) = (
        fit_ranges(graded, RangeOptions(coverage=share)).of(graded.p, graded.predicted)
        for share in (0.6, 0.95)
    )
    assert (np.diff([lower, low, graded.predicted, high, higher], axis=0) >= 0).all()


@pytest.mark.parametrize(("coverage", "needed"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_too_few_samples_are_told_how_many_it_needs(coverage, needed):
    assert samples_needed(coverage) == needed
    fit_ranges(drawn(0, needed), RangeOptions(coverage=coverage))
    with pytest.raises(UserError, match=f"at least {needed} sample"):
        fit_ranges(drawn(0, needed - 1), RangeOptions(coverage=coverage))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    graded_table(800).to_csv(folder / "cups.csv", index=False)
    graded_table(1200, seed=1).to_csv(folder / "new.csv", index=False)
    return train(folder / "cups.csv", folder, tracked=90, **BRIEFLY_LEARNED)[0]


@pytest.mark.slow
def test_predicting_with_a_coverage(trained, tmp_path, cpl):
    new, out = trained.path.parent / "new.csv", tmp_path / "ranges.csv"
    printed = cpl("predict", trained.path, new, "-o", out, "--coverage", 0.99).out
    assert "Covered, this data" in printed and "Calibration error" in printed
    table, truth, plain = pd.read_csv(out), pd.read_csv(new)["grade"], predict(trained, new)
    assert list(table.columns) == [*plain.columns, *(f"calibrated_{k}" for k in range(3, 7)), "low", "high"]
    np.testing.assert_allclose(table[plain.columns[2:]], plain.iloc[:, 2:], atol=1e-6)
    assert truth.between(table["low"], table["high"]).mean() > 0.975 > (truth == table["prediction"]).mean()
    before, after = (
        probability_scores(table.filter(regex=name).to_numpy(), truth.to_numpy() - 3)
        for name in ("^p_", "^cal")
    )
    assert after["log_loss"] < before["log_loss"] and after["calibration_error"] < 0.05
    assert (
        "at least 999 samples"
        in cpl("predict", trained.path, new, "-o", out, "--coverage", 0.999, status=2).err
    )
    assert "write 0.9" in cpl("predict", trained.path, new, "-o", out, "--coverage", 90, status=2).err
    with pytest.warns(UserWarning, match="needs 99 samples of a grade"):
        predict(trained, new, coverage=0.99, by_grade=True)
    assert predict(trained, new, coverage=0.5, allow_empty=True)["low"].isna().mean() == pytest.approx(
        0.5, abs=0.15
    )


def test_the_player_shows_the_width_that_is_predicted(trained):
    view, ranged = run_view(trained), predict(trained, trained.path.parent / "cups.csv", coverage=0.9)
    widths = (ranged["high"].astype(int) - ranged["low"].astype(int) + 1)[trained.tracked.rows]
    assert view.arrays["width"][view.indices.index(trained.progress.best)].tolist() == widths.tolist()
    assert view.arrays["width"][0].mean() > 2 > widths.mean()


@pytest.mark.slow
def test_the_test_labels_change_no_range(tmp_path):
    frame, answers = graded_table().assign(part=["train", "train", "val", "test", "train"] * 32), []
    for grades in (frame["grade"], frame["grade"].mask(frame["part"] == "test", 3)):
        (run,) = train(
            frame.assign(grade=grades), tmp_path / str(len(answers)), split_column="part", **BRIEFLY_LEARNED
        )
        answers.append(predict(run, frame, coverage=0.9))
    pd.testing.assert_frame_equal(*answers)


def test_a_stored_run_says_how_to_add_calibration(trained, tmp_path, cpl):
    path, new = shutil.copytree(trained.path, tmp_path / "my run"), trained.path.parent / "new.csv"
    (path / "calibration.safetensors").write_bytes(b"damaged")
    assert run_view(open_run(path)).epochs
    predicting = ["predict", path, new, "-o", tmp_path / "out.csv", "--coverage", 0.9]
    assert "cpl calibrate" in cpl(*predicting, status=2).err
    (path / "calibration.safetensors").unlink()
    assert f"cpl calibrate '{path}'" in cpl(*predicting, status=2).err
    cpl("calibrate", path)
    again, own = read_calibration(path), require_calibration(trained)
    np.testing.assert_allclose(again.fitted.p, own.fitted.p, atol=1e-6)
    assert np.abs(own.test.predicted - own.test.labels).mean() == trained.progress.measures["test"]["mae"]
    cpl("calibrate", path, "--on", new)
    assert (len(read_calibration(path).fitted), len(read_calibration(path).test)) == (1200, len(own.test))
    with pytest.raises(UserError, match="promise too much"):
        calibrate(path, new.with_name("cups.csv"))


def test_runs_of_format_1_recorded_runs_and_the_demos_are_calibrated(tmp_path):
    old = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "table", tmp_path / "old")
    assert read_calibration(old) is None
    graded_table().to_csv(tmp_path / "moved.csv", index=False)
    assert len(calibrate(old, data=tmp_path / "moved.csv").fitted) == open_run(old).info.samples[
        "val"
    ] and read_calibration(old)
    truth = drawn(0, 300)
    with Recorder(
        tmp_path / "own", truth.labels, parts=["train", "val", "test"] * 100, tracked=30
    ) as recorder:
        recorder.record(1, truth.p, p=sharpened(truth.p, 0.3))
    assert (
        len(read_calibration(tmp_path / "own").fitted) == 100
        and read_calibration(tmp_path / "own").sharpness > 2
    )
    assert len(calibrate(tmp_path / "own").fitted) == 100
    assert all(len(require_calibration(run).test) for run in find_runs(DEMOS)[0])


@pytest.mark.slow
def test_the_estimator_gives_ranges_in_its_own_labels():
    frame, new = (
        graded_table(600, seed).assign(grade=lambda frame: np.array(GRADES)[frame["grade"] - 3])
        for seed in (0, 1)
    )
    grades, truth, asked = (
        frame.pop("grade"),
        new.pop("grade"),
        {"classes": GRADES, "epochs": 6, "random_state": 0},
    )
    model = CPLClassifier(calibration_share=0.3, **asked).fit(frame, grades)
    low, high = np.vectorize(GRADES.index)(model.predict_range(new, 0.97, by_grade=True)).T
    held = truth.map(GRADES.index).between(low, high)
    table = model.coverage_by_grade(new, truth, 0.97, by_grade=True)
    assert table["coverage"].tolist() == held.groupby(truth).mean()[GRADES].tolist() and held.mean() > 0.94
    assert (model.predict_calibrated(new).argmax(axis=1) == model.predict_proba(new).argmax(axis=1)).all()
    with pytest.raises(UserError, match="calibration_share"):
        model.set_params(calibration_share=0).fit(frame, grades).predict_range(new)
    assert len(model.calibrate(new, truth).calibration_.fitted) == 600


@pytest.mark.slow
def test_importance_finds_the_column_that_tells_the_grade(trained, cpl):
    table = importance(trained).set_index("column")["rise"]
    assert table.index[0] == "size" and table["size"] > 0.5 and abs(table["weight"]) < 0.05
    assert "kind" in cpl("importance", trained.path).out


def test_a_demos_importance_is_kept_in_the_cache_and_not_in_the_package(trained, tmp_path, monkeypatch):
    demo = shutil.copytree(trained.path, tmp_path / "demo", ignore=shutil.ignore_patterns("importance.json"))
    monkeypatch.setattr(explanations, "DEMOS", tmp_path.resolve())
    assert importance(demo)["column"].tolist() == explanations.read_importance(demo).columns
    assert not (demo / "importance.json").exists()
