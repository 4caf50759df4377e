"""Ranges of grades for samples that come in groups."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from benchmarks.grouped_ranges import drawn_in_groups, simulate
from cpl_core import UserError, calibrate, predict, train
from cpl_core.analysis.confidence.ranges import RangeOptions, fit_ranges
from cpl_core.analysis.confidence.tables import range_warnings
from cpl_core.runs.calibration import require_calibration
from tests.support.results import drawn
from tests.support.runs import BRIEFLY_LEARNED
from tests.support.samples import graded_table, save_images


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
    return train(
        tmp_path / "farms.csv", tmp_path, group="farm", val_share=0.2, **BRIEFLY_LEARNED | {"epochs": 2}
    )[0]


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
    (run,) = train(tmp_path / "a.npz", tmp_path, tracked=30, **BRIEFLY_LEARNED | {"epochs": 1})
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
    (run,) = train(frame, tmp_path, group="tree", **reading, **BRIEFLY_LEARNED | {"epochs": 1})
    reading["images"] = save_images(tmp_path / "others", size=(12, 16))
    frame.to_csv(tmp_path / "other.csv", index=False)
    for other in (frame, tmp_path / "other.csv"):
        assert calibrate(run, other, **reading).fitted.groups.tolist() == frame["tree"].tolist()
