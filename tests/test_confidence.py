"""Calibration, ranges of grades, the audit and the columns' importance."""

import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from benchmarks.grouped_ranges import drawn_in_groups, simulate
from cpl_core import (
    CPLClassifier,
    Recorder,
    UserError,
    audit,
    calibrate,
    importance,
    open_run,
    predict,
    train,
)
from cpl_core.analysis.confidence.calibration import (
    errors_after_handing_over,
    fit_sharpness,
    probability_scores,
    sharpened,
)
from cpl_core.analysis.confidence.label_errors import doubt
from cpl_core.analysis.confidence.ranges import RangeOptions, fit_ranges, samples_needed
from cpl_core.analysis.confidence.tables import range_warnings
from cpl_core.analysis.metrics import count_peaks
from cpl_core.common.locations import DEMOS
from cpl_core.runs import explanations
from cpl_core.runs.calibration import LabelledPredictions, read_calibration, require_calibration
from cpl_core.runs.reader import find_runs
from cpl_core.viewer.views import run_view
from tests.support.processes import ROOT
from tests.support.samples import GRADES, graded_table, save_images

QUICK = {
    "methods": ["hard-linear"],
    "umap": False,
    "snapshots": 3,
    "dim": 4,
    "width": 16,
    "epochs": 12,
    "lr": 0.02,
}


def drawn(seed, count, classes=5, spread=2.0):
    """Any P, with labels that follow it."""
    rng = np.random.default_rng(seed)
    p = softmax(spread * rng.normal(size=(count, classes)) - 0.5 * np.arange(classes), axis=1).astype(
        np.float32
    )
    labels = (p.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
    return LabelledPredictions(p, np.rint(p @ np.arange(classes)).astype(int), labels)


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


@given(st.integers(0, 999), st.integers(3, 14), st.sampled_from([0.5, 0.8]), st.booleans())
def test_each_group_left_out_in_turn_is_covered_as_often_as_promised(seed, count, coverage, by_grade):
    graded = drawn_in_groups(np.random.default_rng(seed), count)
    options, held = RangeOptions(coverage=coverage, by_grade=by_grade), np.empty(len(graded))
    for group in range(count):
        new = graded.groups == group
        held[new] = fit_ranges(graded.rows(~new), options).covers(graded.rows(new))
    for chosen in [graded.labels == grade for grade in set(graded.labels)] if by_grade else [held >= 0]:
        shares = pd.Series(held[chosen]).groupby(graded.groups[chosen]).mean()
        assert shares.mean() >= min(coverage, 1 - 1 / len(shares)) - 1e-9


@pytest.mark.parametrize("count", [3, 8, 15])
def test_new_groups_are_covered_where_counting_samples_falls_short(count):
    by_sample, by_group = simulate(count, 150)[:, 0]
    assert by_group > max(by_sample + 0.03, min(0.9, count / (count + 1)))
    ranges = fit_ranges(drawn_in_groups(np.random.default_rng(0), count), RangeOptions())
    assert bool(range_warnings("abcde", ranges)) == (count < 9)


def test_groups_of_one_sample_change_no_range():
    graded, options = drawn(0, 70), RangeOptions(by_grade=True)
    plain, grouped = (fit_ranges(own, options) for own in (graded, replace(graded, groups=np.arange(70))))
    assert plain.floors.tolist() == grouped.floors.tolist()


def farms(rows, count, seed=0):
    return graded_table(rows, seed).assign(farm=[f"farm {row * count // rows}" for row in range(rows)])


@pytest.fixture
def grouped(tmp_path):
    """Its data is small enough to be tracked whole."""
    farms(200, 20).to_csv(tmp_path / "farms.csv", index=False)
    return train(tmp_path / "farms.csv", tmp_path, group="farm", val_share=0.2, **QUICK | {"epochs": 2})[0]


def forget_groups(run):
    """As an earlier release stored it."""
    run.info.format = 2
    (run.path / "run.json").write_text(run.info.model_dump_json())
    arrays = load_file(run.path / "calibration.safetensors")
    groups = arrays.pop("fitted.groups")
    save_file(arrays, run.path / "calibration.safetensors")
    return groups


@pytest.mark.slow
def test_too_few_groups_still_give_ranges_and_say_what_is_guaranteed(grouped, tmp_path, cpl):
    assert len(set(require_calibration(grouped).fitted.groups)) == 4
    data, said = tmp_path / "farms.csv", "needs 9 groups to calibrate on, and this run has 4. So only 80% is"
    for extra in ([], ["--by-grade"]):
        printed = cpl("predict", grouped.path, data, "-o", tmp_path / "out.csv", "--coverage", 0.9, *extra)
        assert said in printed.err and "holds" not in printed.err and "Guaranteed" in printed.out
    with pytest.warns(UserWarning, match=said):
        assert predict(grouped, data, coverage=0.9)["low"].notna().all()
    with warnings.catch_warnings(action="error"):
        predict(grouped, data, coverage=0.8)


def test_a_run_stored_without_its_groups_says_so_until_it_is_calibrated(grouped, tmp_path, cpl):
    groups, data = forget_groups(grouped), (tmp_path / "farms.csv").rename(tmp_path / "moved.csv")
    assert "--data" in cpl("calibrate", grouped.path).err
    with pytest.warns(UserWarning, match="not guaranteed for new groups.*cpl calibrate"):
        predict(grouped, data, coverage=0.9)
    cpl("calibrate", grouped.path, "--data", data)
    assert require_calibration(grouped).fitted.groups.tolist() == groups.tolist()


def test_the_groups_of_an_npz_count_too(tmp_path):
    labels = np.arange(120) % 3
    np.savez(tmp_path / "a.npz", X=labels[:, None] + np.ones((120, 2)), y=labels, groups=np.arange(120) // 6)
    (run,) = train(tmp_path / "a.npz", tmp_path, tracked=30, **QUICK | {"epochs": 1})
    groups = forget_groups(run)
    assert fit_ranges(require_calibration(run).fitted, RangeOptions()).lacks_groups
    assert calibrate(run).fitted.groups.tolist() == groups.tolist()


@pytest.mark.slow
def test_other_samples_bring_their_groups(grouped, tmp_path, cpl):
    other, file = farms(120, 12, seed=1), tmp_path / "other.csv"
    other.loc[:9, "grade"] = None
    assert np.bincount(calibrate(grouped, other).fitted.groups).tolist() == [10] * 11
    other.rename(columns={"farm": "estate"}).to_csv(file, index=False)
    assert "--group" in cpl("calibrate", grouped.path, "--on", file).err
    assert fit_ranges(require_calibration(grouped).fitted, RangeOptions()).lacks_groups
    cpl("calibrate", grouped.path, "--on", file, "--group", "estate")
    assert fit_ranges(require_calibration(grouped).fitted, RangeOptions()).groups.tolist() == [11] * 5
    with pytest.raises(UserError, match="Each graded row needs its group"):
        calibrate(grouped, other.assign(farm=other["farm"].mask(other.index == 50)))


def test_so_does_a_table_of_images(tmp_path):
    folder = save_images(tmp_path / "in")
    names = sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))
    frame = pd.DataFrame({"file": names, "grade": [name[0] for name in names], "tree": np.arange(30) % 10})
    reading = {"images": folder, "image_column": "file"}
    (run,) = train(frame, tmp_path, group="tree", **reading, **QUICK | {"epochs": 1})
    reading["images"] = save_images(tmp_path / "others", size=(12, 16))
    frame.to_csv(tmp_path / "other.csv", index=False)
    for other in (frame, tmp_path / "other.csv"):
        assert calibrate(run, other, **reading).fitted.groups.tolist() == frame["tree"].tolist()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    graded_table(800).to_csv(folder / "cups.csv", index=False)
    graded_table(1200, seed=1).to_csv(folder / "new.csv", index=False)
    return train(folder / "cups.csv", folder, tracked=90, **QUICK)[0]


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
        (run,) = train(frame.assign(grade=grades), tmp_path / str(len(answers)), split_column="part", **QUICK)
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


def test_doubt_grows_with_the_distance_of_a_label():
    p = np.array([[0.9, 0.05, 0.05]] * 3 + [[0.5, 0.5, 0.0], [1.0, 0, 0]])
    right, near, far, tied, certain = doubt(p, np.array([0, 1, 2, 0, 0]))
    assert certain == 0 < right < tied < near < far < 1


@pytest.mark.slow
def test_the_audit_finds_moved_labels(tmp_path, cpl):
    frame = graded_table(240).assign(id=[f"=cup{row}" for row in range(240)])
    frame.loc[[4, 8, 12], "grade"], frame.loc[[7, 11], "grade"] = 6, 4
    frame.to_csv(tmp_path / "cups.csv", index=False)
    cpl("audit", tmp_path / "cups.csv", "-o", tmp_path / "cups.csv", status=2)
    cpl("audit", tmp_path / "cups.csv", "-o", tmp_path / "audit.csv", "--epochs", 12, "--lr", 0.01)
    table = pd.read_csv(tmp_path / "audit.csv")
    assert list(table.columns[:4]) == ["id", "label", "suggested", "score"] and len(table) == 240
    assert table["score"].is_monotonic_decreasing
    assert set(table["id"][:5]) == {f"'=cup{row}" for row in (4, 8, 12, 7, 11)}
    assert set(zip(table["label"][:5], table["suggested"][:5], strict=True)) == {(6, 3), (4, 6)}


@pytest.mark.slow
def test_the_audit_grades_a_sample_unseen_and_a_group_together():
    """Labels that only memory can give, in pairs of copies."""
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.normal(size=(60, 30)))
        .add_prefix("x")
        .assign(grade=rng.integers(0, 2, 60), pair=range(60))
    )
    table = audit(pd.concat([frame, frame]), group="pair", methods="classification", epochs=30)
    assert (table["label"] == table["suggested"]).mean() < 0.7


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
