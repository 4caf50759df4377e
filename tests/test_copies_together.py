"""Copies stay together in every split, and what was stored before keeps the split that it has."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from cpl_core import CPLClassifier, audit, calibrate, compare, train
from cpl_core.backbones.custom import custom_reference
from cpl_core.common.errors import UserError, listed
from cpl_core.data import dataset as datasets
from cpl_core.data.copies.finding import Copies
from cpl_core.data.folds import deal_folds
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.sources import load_dataset
from cpl_core.data.splits import TEST, TRAIN, UNUSED, VAL
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.grading.data_again import plan_again
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.plans import SeedPlan
from tests.support.workers import working_here

RNG = np.random.default_rng(0)
ORIGINALS = np.tile(np.arange(90), 4)
GRADES = RNG.integers(0, 3, 90)
NOISE = pd.DataFrame(RNG.normal(size=(90, 12)).round(2)).add_prefix("x").assign(grade=GRADES)
COPIED = NOISE.iloc[ORIGINALS].reset_index(drop=True)
PIXELS = RNG.integers(0, 255, (90, 12, 12), dtype=np.uint8)
QUICK = {"epochs": 1, "snapshots": 2, "umap": False}


def flat_network(dim):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.LazyLinear(dim))


def plan_of(data, as_tensors=False, inner_fold=0, **options):
    spec = DataSpec(**spec_fields(data, options, as_tensors))
    settings = Settings(backbone=custom_reference(flat_network) if as_tensors else None)
    return SeedPlan(load_dataset(spec), spec, settings, 0, inner_fold=inner_fold)


def lies_across(parts, originals=ORIGINALS):
    return pd.Series(parts).groupby(originals).nunique().max() > 1


@pytest.mark.parametrize("split", [{}, {"folds": 4, "fold": 1}, {"folds": 4, "fold": 2, "inner_fold": 3}])
@pytest.mark.parametrize("kind", ["table", "array", "images", "tensors", "short tensors", "text", "both"])
def test_no_copy_lies_across_a_split(kind, split):
    said = COPIED.assign(said=[f"Parcel {row} was left at door {row + 100}" for row in ORIGINALS])
    rows, grades = COPIED.drop(columns="grade").to_numpy(), GRADES[ORIGINALS]
    data, options = {
        "table": (COPIED, {}),
        "array": ((rows, grades), {}),
        "images": ((PIXELS[ORIGINALS], grades), {}),
        "tensors": ((PIXELS[ORIGINALS], grades), {"as_tensors": True}),
        "short tensors": ((rows, grades), {"as_tensors": True}),
        "text": (said, {"text_column": "said"}),
        "both": (said.assign(x0=RNG.normal(size=360)), {"text_column": "said", "with_columns": True}),
    }[kind]
    plan = plan_of(data, **options, **split)
    assert (plan.units == ORIGINALS).all() and not lies_across(plan.parts)
    assert set(plan.parts) == {TRAIN, VAL, TEST}
    assert not any("flatter" in note for note in plan.data_notes)


def test_data_without_copies_has_no_units_and_no_note():
    plan = plan_of(NOISE)
    assert plan.units is None and plan.data_notes == [] and plan.shared_info.data.copies is None


def test_copies_make_no_column_look_like_the_grade():
    table = NOISE[["x0", "grade"]].assign(x0=RNG.normal(size=90), a=np.arange(90) % 2, b=np.arange(90) % 5)
    assert plan_of(table.iloc[ORIGINALS].reset_index(drop=True)).dataset.samples.notes == []


def test_copies_join_the_groups_that_they_link():
    table = pd.concat([NOISE.assign(person=np.arange(90) // 2), NOISE.head(1).assign(person=7)])
    units = plan_of(table, group="person").units
    assert len(set(units)) == 44 and len(set(units[[0, 1, 14, 15, 90]])) == 1


def test_copies_that_link_all_groups_do_not_train():
    table = pd.concat([NOISE.assign(site=np.arange(90) % 5), NOISE.head(5).assign(site=[1, 2, 3, 4, 0])])
    plan = plan_of(table, group="site", folds=5, fold=0)
    used, originals = plan.parts != UNUSED, np.append(np.arange(90), np.arange(5))
    assert len(set(plan.units)) == 5 and 0 < (~used).sum() <= 5
    assert not lies_across(plan.parts[used], originals[used])
    assert (plan.parts == TEST).sum() == 19


def test_groups_that_all_hold_the_same_samples_get_a_warning():
    plan = plan_of(COPIED.assign(rater=np.arange(360) // 90), group="rater")
    assert len(set(plan.units)) == 4 and lies_across(plan.parts) and "flatter" in plan.data_notes[-1]


def test_a_test_set_of_nothing_but_copies_is_replaced_with_a_note():
    plan = plan_of((PIXELS, GRADES), test=(PIXELS[:9], GRADES[:9]))
    assert set(plan.parts[90:]) == {UNUSED} and TEST in plan.parts and "None is left" in plan.data_notes[-1]
    assert plan.shared_info.data.given_parts == ["train"]


def test_a_placeholder_is_no_copy():
    pixels = PIXELS.copy()
    pixels[:30] = 0
    assert plan_of((pixels, GRADES)).units is None


def test_a_given_split_is_kept_and_its_copies_are_named_and_not_scored():
    table = NOISE.assign(part=np.repeat(["train", "val", "test"], 30), id=[f"s{row}" for row in range(90)])
    copied = table.iloc[[0, 1, 30, 60]].assign(part=["val", "test", "test", "test"], id=list("abcd"))
    plan = plan_of(pd.concat([table, copied]), split_column="part")
    assert plan.parts.tolist() == [*np.repeat([TRAIN, VAL, TEST], 30), UNUSED, UNUSED, UNUSED, TEST]
    assert f"trains or validates: {listed('bc')}" in " ".join(plan.data_notes)
    assert plan.shared_info.samples["test"] == 31 and plan.shared_info.data.unscored == 2


def test_a_test_folder_loses_its_copies_by_content_and_by_name(tmp_path):
    for row, pixels in enumerate(PIXELS[:42]):
        for name in [f"train/{row % 3}/p{row}"] if row < 30 else [f"test/{row % 3}/q{row}"]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    shutil.copy(tmp_path / "train/0/p0.png", tmp_path / "test/0/same.png")
    Image.fromarray(PIXELS[1, :, ::-1]).save(tmp_path / "test/1/p1_flip.png")
    plan = plan_of(str(tmp_path / "train"), test=str(tmp_path / "test"))
    assert set(plan.dataset.samples.ids[plan.parts == UNUSED]) == {"test/0/same.png", "test/1/p1_flip.png"}


@pytest.mark.parametrize("seed", range(20))
def test_each_group_goes_to_the_fold_that_has_least_of_its_class(seed):
    rng = np.random.default_rng(seed)
    units, count = np.unique(rng.integers(0, rng.integers(8, 150), 150), return_inverse=True)[1], 2 + seed % 5
    labels, sizes = rng.integers(0, 3, 150), np.bincount(units)
    strata, own = np.rint(np.bincount(units, labels) / sizes).astype(int), np.random.default_rng(0)
    held, folds = np.zeros((3, count), int), np.empty(len(sizes), int)
    for unit in np.lexsort((own.permutation(len(sizes)), strata, -sizes)):
        folds[unit] = np.lexsort((held.sum(axis=0), held[strata[unit]]))[0]
        held[strata[unit], folds[unit]] += sizes[unit]
    dealt = deal_folds(labels, units, count, np.random.default_rng(0))
    assert (dealt == own.permutation(count)[folds][units]).all()


def as_earlier_release(patch):
    patch.setattr(datasets, "find_copies", lambda samples, _: Copies(units=samples.groups))


@pytest.mark.slow
def test_noise_in_which_each_row_stands_four_times_scores_at_chance(tmp_path, monkeypatch):
    def accuracy(out):
        (run,) = train(COPIED, tmp_path / out, methods=["classification"], **QUICK | {"epochs": 25})
        return run.progress.measures["test"]["accuracy"]

    assert accuracy("together") < 0.6
    as_earlier_release(monkeypatch)
    assert accuracy("apart") > 0.85


@pytest.mark.slow
def test_a_folder_keeps_the_splits_that_it_began_with(tmp_path, monkeypatch):
    COPIED.to_csv(file := tmp_path / "copied.csv", index=False)
    with monkeypatch.context() as patch:
        as_earlier_release(patch)
        train(file, tmp_path / "old", methods=["sord"], folds=2, fold=0, **QUICK)
    with pytest.warns(match="keeps the splits that it began with"):
        old, added = train(file, tmp_path / "old", methods=["sord", "emd"], folds=2, fold=0, **QUICK)
    (new,) = train(file, tmp_path / "new", methods=["sord"], folds=2, fold=0, **QUICK)
    assert lies_across(plan_again(old).parts) and not lies_across(plan_again(new).parts)
    assert (plan_again(added).parts == plan_again(old).parts).all()
    assert old.info.data.fingerprint == new.info.data.fingerprint
    assert old.info.data.split_key == added.info.data.split_key != new.info.data.split_key
    assert new.identity.changes_since(old.identity)


@pytest.mark.slow
@working_here()
def test_a_comparison_keeps_the_folds_that_it_began_with(tmp_path, monkeypatch):
    def folds(out, *methods):
        asked = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1, "epochs": 1, "record": False}
        predictions = compare(COPIED, tmp_path / out, methods=methods, workers=1, **asked).predictions
        own = predictions[predictions["method"] == methods[-1]]
        return own.set_index(own["id"].astype(int)).sort_index()["fold"].to_numpy()

    with monkeypatch.context() as patch:
        patch.setattr(ComparisonPlan, "ignoring_copies", {"data"})
        began = folds("old", "sord")
    assert lies_across(began) and (folds("old", "sord", "emd") == began).all()
    assert not lies_across(folds("new", "sord"))


@pytest.mark.slow
def test_the_audit_and_the_estimator_grade_no_copy_of_what_they_learned():
    table = audit(COPIED, methods="classification", epochs=20, folds=2)
    assert (table["label"] == table["suggested"]).mean() < 0.6
    model = CPLClassifier("classification", epochs=20, calibration_share=0.3, random_state=0)
    fitted = model.fit(COPIED.drop(columns="grade"), COPIED["grade"]).calibration_.fitted
    assert (fitted.predicted == fitted.labels).mean() < 0.6
    assert set(np.unique(fitted.groups, return_counts=True)[1]) == {4}


@pytest.mark.slow
@pytest.mark.parametrize("has_file", [True, False])
def test_other_samples_calibrate_without_the_copies_of_what_trained(has_file, tmp_path):
    NOISE.to_csv(tmp_path / "noise.csv", index=False)
    (run,) = train(tmp_path / "noise.csv" if has_file else NOISE, tmp_path, methods=["sord"], **QUICK)
    trained = NOISE[plan_again(run, NOISE).parts == TRAIN]
    fresh = NOISE.assign(**{f"x{place}": RNG.normal(size=90) for place in range(12)})
    with pytest.warns(match="2 samples"):
        fitted = calibrate(run, pd.concat([fresh, fresh.head(10), trained.head(2)])).fitted
    assert len(fitted) == 100 and len(set(fitted.groups)) == 90
    with pytest.raises(UserError, match="trained this run"):
        calibrate(run, trained)
