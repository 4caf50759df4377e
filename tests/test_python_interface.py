import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import cpl_core
from cpl_core import CPLClassifier, Recorder, UserError, create_method, open_run
from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.locations import DEMOS, PACKAGE
from cpl_core.runs.calibration import require_calibration
from cpl_core.training.observers.best_epoch import BestEpoch
from cpl_core.viewer.views import run_view
from cpl_core.watching import Note

EXAMPLES = Path(__file__).parents[1] / "examples"
LABELS = np.arange(30) % 3
FEATURES = LABELS[:, None] + np.random.default_rng(0).normal(0, 0.1, (30, 4))


@pytest.mark.slow
@parametrize_with_checks(
    [CPLClassifier(epochs=8, width=32, dim=8, lr=0.01, device="cpu")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "A repeated sample changes the batches, and a weight does not."
    },
)
@pytest.mark.filterwarnings("ignore:The order of")
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_the_estimator_follows_the_given_order_and_not_the_alphabet():
    order = ["low", "mid", "high"]
    model = CPLClassifier(classes=order, epochs=40, lr=0.02, random_state=0).fit(
        FEATURES, np.array(order)[LABELS]
    )
    assert model.class_order_.tolist() == order and model.predict(FEATURES[:3]).tolist() == order
    assert model.classes_[model.predict_proba(FEATURES[:3]).argmax(axis=1)].tolist() == order
    with pytest.warns(UserWarning, match="Pass classes="):
        CPLClassifier(epochs=1).fit(FEATURES, np.array(order)[LABELS])


@pytest.mark.slow
@pytest.mark.parametrize(
    "example",
    sorted(
        path.name
        for path in EXAMPLES.glob("*.py")
        # These are imported, by tests of their own.
        if path.stem not in ("zigzag", "homework_checks", "onnx_inputs")
    ),
)
def test_the_examples_learn_and_their_runs_play(example, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, str(tmp_path)])
    runpy.run_path(str(EXAMPLES / example))
    assert float(capsys.readouterr().out.split()[-1]) < 0.3
    if example != "grid_search.py":
        run = open_run(tmp_path)
        assert run.status == "finished" and run.info.has_proxies == (example == "own_loop.py")
        assert run_view(run).arrays["points"].shape[1:] == (600, 3)


def test_a_recorded_run_is_live_and_mistakes_lose_nothing(tmp_path):
    with Recorder(tmp_path, LABELS, classes="abc", parts=["train", "train", "test"] * 10) as recorder:
        recorder.record(0, FEATURES, proxies=FEATURES[:3])
        assert open_run(tmp_path).status == "running"
        for epoch, features, cause in (
            (0, FEATURES, "must rise"),
            (1, FEATURES[:5], "must be"),
            (1, FEATURES * np.nan, "not finite"),
        ):
            with pytest.raises(UserError, match=cause):
                recorder.record(epoch, features)
    run = open_run(tmp_path)
    assert run.epochs == [0] and run.progress.measures["test"]["accuracy"] == 1
    with pytest.raises(UserError, match="already holds a run"):
        Recorder(tmp_path, LABELS)


def test_a_run_that_finishes_while_it_is_being_read_is_not_called_interrupted(tmp_path):
    with Recorder(tmp_path / "run", LABELS) as recorder:
        recorder.record(0, FEATURES)
        opened = open_run(tmp_path / "run")
    assert (opened.status, open_run(tmp_path / "run").status) == ("running", "finished")


def test_grades_from_1_name_their_classes_unless_the_model_has_a_class_0(tmp_path):
    labels, features = np.arange(20) % 5 + 1, np.random.default_rng(0).normal(size=(20, 3))
    cases = {
        "plain": ({}, {}),
        "named": ({"classes": range(1, 6)}, {}),
        "wider": ({}, {"p": np.eye(6)[labels]}),
    }
    for name, (options, given) in cases.items():
        with Recorder(tmp_path / name, labels, **options) as recorder:
            recorder.record(1, features, **given)
        run = open_run(tmp_path / name)
        assert run.info.classes == list("012345" if given else "12345")
        assert np.array(run.info.classes)[run.tracked.labels].tolist() == labels.astype(str).tolist()


def test_a_recorder_with_a_method_keeps_a_given_name_p_and_proxies(tmp_path):
    labels, proxies = np.arange(12) % 3, np.arange(6.0).reshape(3, 2)
    with Recorder(tmp_path, labels, method=create_method("hard-linear", 2, 3), name="Mine") as recorder:
        recorder.record(1, np.zeros((12, 2)), p=np.eye(3)[labels], proxies=proxies)
    run = open_run(tmp_path)
    assert run.title == "Mine" and run.progress.measures["train"]["accuracy"] == 1
    np.testing.assert_equal(run.arrays(0)["proxies"], proxies)


def test_every_public_name_is_listed_described_and_typed():
    assert set(cpl_core.__all__) <= set(dir(cpl_core)) and (PACKAGE / "py.typed").exists()
    source = (PACKAGE / "__init__.py").read_text("utf-8")
    for name in cpl_core.__all__:
        assert getattr(cpl_core, name).__doc__ and f" {name} as {name}" in source


@pytest.mark.parametrize(
    ("function", "keyword", "hint"),
    [
        ("train", "lable", "'label'"),
        ("train", "method", "'methods'"),
        ("train", "zzz", r"help\(cpl_core.train\)"),
        ("audit", "epoch", "'epochs'"),
        ("compare", "repeat", "'repeats'"),
        ("compare", "lable", "'label'"),
        ("predict", "covrage", "'coverage'"),
        ("calibrate", "lable", "'label'"),
        ("explain", "epochs", "help"),
    ],
)
def test_an_unknown_keyword_is_refused_with_the_nearest_one(function, keyword, hint, tmp_path):
    run = DEMOS / "spiral" / "hard-linear-seed0"
    given = {"train": ["spiral", tmp_path], "compare": ["spiral", tmp_path], "audit": ["spiral"]}
    with pytest.raises(UserError, match=rf"^{function}\(\) has no option '{keyword}'.*{hint}"):
        getattr(cpl_core, function)(*given.get(function, [run, "spiral"]), **{keyword: 1})


def test_a_recorder_goes_on_after_a_restart_with_texts_and_own_measures(tmp_path):
    shown = {"parts": ["train", "val"] * 15, "texts": [f"text {n}" for n in range(30)]}
    with pytest.raises(KeyboardInterrupt), Recorder(tmp_path, LABELS, **shown) as recorder:
        for epoch, features in enumerate([FEATURES[::-1], FEATURES, FEATURES, FEATURES]):
            recorder.record(epoch, features, p=np.eye(3)[LABELS], measures={"f1": epoch, "lost": np.nan})
        raise KeyboardInterrupt
    with pytest.raises(UserError, match="other samples"):
        Recorder(tmp_path, LABELS[::-1], resume=True, **shown)
    with Recorder(tmp_path, LABELS, resume=True, **shown) as recorder:
        with pytest.raises(UserError, match="holds 4 features"):
            recorder.record(2, FEATURES[:, :2])
        assert open_run(tmp_path).epochs == [0, 1, 2, 3]
        recorder.record(2, FEATURES, p=np.eye(3)[2 - LABELS], measures={"f1": 9})
    run = open_run(tmp_path)
    assert (run.status, run.epochs, run.progress.best) == ("finished", [0, 1, 2], 1)
    assert [run.measures(index)["own"]["f1"] for index in range(3)] == [0, 1, 9]
    assert run.tracked.texts.cells[1] == ["text 1"] and len(require_calibration(run).fitted) == 15


def test_the_estimator_takes_half_stars_and_follows_the_weights():
    stars, other = 3 + LABELS / 2, 4 - LABELS / 2
    model = CPLClassifier(classes=[3, 3.5, 4], epochs=40, lr=0.02, random_state=0)
    model.fit(np.vstack([FEATURES] * 2), np.append(stars, other), sample_weight=np.repeat([0.01, 1], 30))
    assert model.predict(FEATURES).tolist() == other.tolist()


def recorded_best(folder, errors, epochs, **options):
    """`errors` are (epochs, n), for validation samples of the class 0."""
    labels = np.append(np.zeros(errors.shape[1], int), [1, 2])
    parts = ["val"] * errors.shape[1] + ["train"] * 2
    with Recorder(folder, labels, parts=parts, resume=True, **options) as recorder:
        for epoch in epochs:
            predicted = np.append(errors[epoch - 1], [1, 2])
            recorder.record(epoch, np.eye(3)[predicted], p=np.eye(3)[predicted])
    return open_run(folder).progress.best


@pytest.mark.parametrize("seed", range(4))
def test_a_recorder_keeps_the_epoch_that_training_would_also_after_a_restart(seed, tmp_path):
    errors = np.random.default_rng(seed).integers(3, size=(8, 40))
    answers = (Outputs(np.eye(3)[predicted], predicted, np.empty(0)) for predicted in errors)
    learner = SimpleNamespace(
        steps_per_epoch=1,
        truth=np.zeros(40, int),
        outputs=lambda *_: next(answers),
        judged=SimpleNamespace(copied_state=dict),
    )
    training = BestEpoch(learner, np.arange(40), range(1, 9), np.zeros(40, bool))
    for epoch in range(1, 9):
        training.look(epoch, {})
    assert recorded_best(tmp_path / "whole", errors, range(1, 9)) + 1 == training.epoch
    recorded_best(tmp_path / "broken", errors, range(1, 8))
    assert recorded_best(tmp_path / "broken", errors, range(6, 9)) + 1 == training.epoch


@pytest.mark.parametrize("tracked", [100, 1000])
def test_a_lucky_recorded_epoch_gives_way_to_one_as_good_and_not_to_a_worse(tracked, tmp_path):
    rows = np.arange(200)
    errors = np.array([rows < 50, (rows >= 30) & (rows < 84), rows < 120], int)
    assert recorded_best(tmp_path, errors, [1, 2, 3], tracked=tracked) == 1


def test_the_estimators_run_shows_the_epoch_that_the_estimator_is(tmp_path):
    noise = np.random.default_rng(0).normal(size=(60, 20))
    model = CPLClassifier(epochs=12, calibration_share=0.5, out=tmp_path, random_state=0)
    run = model.fit(noise, np.arange(60) % 3).run_
    assert run.progress.best == len(run.epochs) - 1


def test_the_estimator_is_not_calibrated_on_copies_of_its_training_data():
    rng, labels = np.random.default_rng(0), np.arange(120) % 3
    trained, new = labels[:, None] + rng.normal(size=(2, 120, 4))
    model = CPLClassifier(epochs=1, random_state=0).fit(trained, labels)
    for rows in (trained, trained[::-1].astype(np.float32), np.vstack([trained[:30], new[30:]])):
        with pytest.raises(UserError, match="These samples trained the model"):
            model.calibrate(rows, labels)
    assert model.calibration_ is None
    with pytest.warns(Note, match="Left out 2 samples"):
        assert len(model.calibrate(np.vstack([trained[:2], new[2:]]), labels).calibration_.fitted) == 118

    coarse, others = rng.integers(3, size=(2, 120, 3))
    assert len(model.fit(coarse, labels).calibrate(others, labels).calibration_.fitted) == 120
    with pytest.raises(UserError, match="These samples trained the model"):
        model.calibrate(coarse, labels)
