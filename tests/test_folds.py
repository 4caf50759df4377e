"""Folds for any data, and the hardships that leave the test set alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cpl_core import Settings, UserError, find_runs, train
from cpl_core.analysis.scores import sweeps
from cpl_core.data.folds import fold_parts
from cpl_core.data.hardships import with_hardships
from cpl_core.data.splits import TEST, TRAIN, UNUSED, VAL
from tests.support.results import judged
from tests.support.samples import graded_table
from tests.support.workers import working_here

QUICK = {"label": "grade", "methods": ["hard-linear"], "epochs": 1, "snapshots": 2, "umap": False}
CLASSES = list("abcd")
labellings = st.lists(st.integers(0, 3), min_size=30, max_size=200).map(np.array)


@given(labellings, st.integers(2, 6), st.integers(0, 99), st.booleans())
def test_every_sample_tests_once_and_groups_stay_whole(labels, folds, seed, grouped):
    groups = np.random.default_rng(seed).permutation(len(labels)) ** 2 // 90 if grouped else None
    assume(groups is None or len(set(groups)) >= 2 * folds)
    parts = np.array([fold_parts(labels, groups, seed, fold, folds, 0.2) for fold in range(folds)])
    assert ((parts == TEST).sum(axis=0) == 1).all()
    assert all({*split} == {TRAIN, VAL, TEST} for split in parts)
    if grouped:
        assert (pd.DataFrame(parts.T).groupby(groups).nunique() == 1).all(axis=None)
    else:
        held = np.array([np.bincount(labels[split == TEST], minlength=4) for split in parts])
        assert np.ptp(held, axis=0).max() <= 1 and np.ptp(held.sum(axis=1)) <= 1


def test_groups_are_dealt_evenly_and_by_class():
    groups = np.repeat(np.arange(120), np.arange(120) % 5 + 1)
    labels = groups // 30
    for fold in range(5):
        counts = np.bincount(labels[fold_parts(labels, groups, 0, fold, 5, 0.2) == TEST])
        assert (abs(counts - 18) <= 1).all()


def test_inner_folds_validate_on_each_other_sample_once():
    labels = np.arange(103) % 4
    parts = np.array([fold_parts(labels, None, 1, 2, 5, 0.2, inner) for inner in range(5)])
    assert ((parts == VAL).sum(axis=0) == (parts[0] != TEST)).all()


@given(st.integers(0, 99), st.integers(8, 80), st.floats(0, 1), st.sampled_from([None, "a", "C"]))
def test_hardships_change_only_training_and_validation(seed, size, noise, hidden):
    labels = np.arange(200) % 4
    parts = fold_parts(labels, None, seed, 0, 5, 0.2)
    settings = Settings(train_size=size, label_noise=noise, hide_class=hidden)
    seen, kept = with_hardships(CLASSES, labels, parts, settings, seed)
    assert ((kept == TEST) == (parts == TEST)).all() and (seen == labels)[parts == TEST].all()
    assert ((kept == parts) | (kept == UNUSED)).all() and (kept == TRAIN).sum() == size
    for part in (TRAIN, VAL):
        assert (seen != labels)[kept == part].sum() == round(noise * (kept == part).sum())
    used = np.isin(kept, [TRAIN, VAL])
    if hidden:
        assert CLASSES.index(hidden.lower()) not in {*seen[used], *labels[used]}
    else:
        assert abs(seen - labels).max() <= 1
    larger = with_hardships(CLASSES, labels, parts, settings.model_copy(update={"train_size": 90}), seed)[1]
    assert (larger[kept == TRAIN] == TRAIN).all()


@pytest.mark.slow
def test_folds_without_a_fold_train_them_all(table, tmp_path, cpl):
    runs = train(table, tmp_path / "all", folds=3, **QUICK)
    tested = [id_ for run in runs for id_ in np.array(run.tracked.texts.ids)[run.tracked.parts == TEST]]
    assert len(tested) == len(set(tested)) == 160
    (alone,) = train(table, tmp_path / "one", folds=3, fold=1, **QUICK)
    assert alone.progress.measures == runs[1].progress.measures
    lines = cpl("report", tmp_path / "all").out.splitlines()
    assert next(line.split()[1] for line in lines if "Hard" in line) == "3"
    with pytest.raises(UserError, match="fold was 1, now 2"):
        train(table, tmp_path / "one", folds=3, fold=2, **QUICK)


@pytest.mark.slow
@working_here()
def test_a_study_sweeps_folds_and_hardships(table, tmp_path, cpl):
    (tmp_path / "study.toml").write_text(
        'methods = ["hard-linear"]\n[data]\nsource = "graded.csv"\nlabel = "grade"\nfolds = 2\n'
        "[settings]\nepochs = 1\nleast_steps = 4\n[sweep]\ntrain_size = [20, 40]\nhide_class = [4]"
    )
    cpl("study", tmp_path / "study.toml", "--out", tmp_path / "runs", "--workers", 1)
    found = {(run.choices["fold"], run.info.samples["train"]) for run in find_runs(tmp_path / "runs")[0]}
    assert found == {(0, 20), (1, 20), (0, 40), (1, 40)}
    table = judged(tmp_path / "runs")
    assert sweeps.swept(table) == ["train_size"]
    assert list(sweeps.curves(table, "train_size", "mae")["Hard-Linear"][:, 0]) == [20, 40]


def test_exported_samples_show_what_was_left_out_and_moved(table, tmp_path, cpl):
    (run,) = train(table, tmp_path / "runs", fold=4, train_size=30, label_noise=0.2, hide_class=5, **QUICK)
    cpl("export", run.path, "-o", tmp_path / "samples.csv", "--samples")
    samples = pd.read_csv(tmp_path / "samples.csv").assign(true=graded_table()["grade"])
    assert samples["part"].value_counts().to_dict() == {"unused": 88, "test": 32, "train": 30, "val": 10}
    assert (samples["label"] != samples["true"]).groupby(samples["part"]).sum().to_dict() == {
        "test": 0,
        "train": 6,
        "unused": 0,
        "val": 2,
    }
    assert set(samples.query("label == 5")["part"]) == {"test", "unused"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 3, "--fold", 3], "the last is 2"),
        (["--fold", 5], "the last is 4"),
        (["--folds", 4, "--group", "kind"], "groups are too few for 4 folds"),
        (["--train-size", 500], "has only 11"),
        (["--hide-class", 9], "no class to hide '9'"),
    ],
)
def test_impossible_splits_are_refused(table, tmp_path, cpl, options, message):
    assert (
        message in cpl("train", table, "--label", "grade", "--out", tmp_path / "runs", *options, status=2).err
    )
    assert not (tmp_path / "runs").exists()
