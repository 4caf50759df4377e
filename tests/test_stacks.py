"""Runs that train together, and recording that only watches."""

import copy
from pathlib import Path
from threading import get_ident

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import METHODS, DataSpec, Settings, calibrate, predict, train
from cpl_core.data.sources import load_dataset
from cpl_core.data.splits import VAL
from cpl_core.runs.calibration import require_calibration
from cpl_core.runs.reader import read_arrays
from cpl_core.training import loop, recording
from cpl_core.training.fit import PlannedRun
from cpl_core.training.inputs.feeds import VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.model import Model
from cpl_core.training.plans import SeedPlan
from cpl_core.training.schedule import batch_shape, epoch_batches, rate_factor, recording_steps
from cpl_core.training.stack.dropout import Dropout
from cpl_core.training.stack.grouping import MOST_RUNS, group_runs
from cpl_core.watching import Watcher
from tests.support.runs import Shares
from tests.support.samples import graded_table, save_images

QUICK = {"umap": False, "device": "cpu"}
LABELS = np.arange(96) % 4
FEED = VectorFeed(LABELS[:, None] + np.random.default_rng(0).normal(size=(96, 5)), torch.device("cpu"))


def learner(method, seed=0, rows=96, **options):
    chosen = {"backbone": "mlp", "batch_size": 16, "lr": 3e-3, "epochs": 2, "dim": 6, "width": 20}
    return Learner(method, 4, FEED, LABELS, np.arange(rows), Settings(**chosen | options), seed)


def trained(*learners):
    loop.train(learners)
    return learners


def assert_close(one, other, tolerance=1e-4):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_allclose(one[name], other[name], atol=tolerance, err_msg=name)


def weights(run):
    return read_arrays(run.path / "weights.safetensors")


@pytest.mark.filterwarnings("error:There is a performance drop")
@pytest.mark.parametrize("name", METHODS)
def test_a_run_does_not_depend_on_its_neighbours_nor_they_on_its_numbers(name):
    own = [
        {"seed": 0, "dropout": 0.3, "freeze": True},
        {"seed": 1, "rows": 94, "lr": 0.01, "alpha": 1, "scale": 2, "tau_poisson": 0.5, "freeze": True},
        {"seed": 2, "weight_decay": 0.5, "tau_binomial": 0.5, "balance": True, "average": 1, "freeze": True},
    ]
    # Adam would blow rounding up to a whole step wherever a gradient is near zero.
    own = [options | {"batch_size": 20, "optimizer": "sgd"} for options in own]
    together = trained(learner("corn", **own[1]), *(learner(name, **options) for options in own))[1:]
    for options, member in zip(own, together, strict=True):
        assert_close(member.judged.weights(), trained(learner(name, **options))[0].judged.weights(), 1e-5)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
@pytest.mark.parametrize(
    ("name", "backbone"), [("soft-poisson-cosine", "mlp"), ("coral", "residual-mlp"), ("regression", "mlp")]
)
def test_a_stack_takes_the_steps_of_a_plain_loop(name, backbone, optimizer):
    own = learner(name, optimizer=optimizer, weight_decay=0.1, freeze=True, backbone=backbone)
    model = copy.deepcopy(own.model)
    fast = model.method.fast_parameters()
    slow = [parameter for parameter in model.parameters() if not any(parameter is other for other in fast)]
    groups = [{"params": slow, "weight_decay": 0.1}, {"params": fast, "weight_decay": 0}]
    peer = torch.optim.AdamW(groups) if optimizer == "adamw" else torch.optim.SGD(groups, momentum=0.9)
    for step, rows in enumerate(np.concatenate([own.batches(0)[0], own.batches(1)[0]])):
        for group, peak in zip(peer.param_groups, (3e-3, 3e-2), strict=True):
            group["lr"] = peak * rate_factor("cosine", step, 12)
        peer.zero_grad()
        model.method.loss(model.network(FEED.vectors[rows]), torch.tensor(LABELS[rows])).backward()
        peer.step()
    trained(learner(name, seed=1, optimizer=optimizer, freeze=True, backbone=backbone), own)
    assert_close(own.model.weights(), model.weights())


def test_a_run_that_diverges_changes_no_bit_of_its_neighbours():
    def neighbours(lr):
        return trained(
            *(learner("regression", seed, optimizer="sgd", lr=(1e-3, lr)[seed % 2]) for seed in range(3))
        )

    calm, beside_a_blast = neighbours(1e-3), neighbours(1e6)
    assert not np.isfinite(beside_a_blast[1].model.weights()["method.output.weight"]).all()
    for place in (0, 2):
        np.testing.assert_equal(calm[place].model.weights(), beside_a_blast[place].model.weights())


def test_dropout_drops_each_unit_at_its_rate_and_apart_from_the_others():
    dropout = Dropout([learner("sord", dropout=0.25), learner("sord", dropout=0.0)], layers=2)
    masks = np.array([step for epoch in range(40) for step in dropout.masks(epoch, slice(None), 16)])
    dropped = masks[:, :, 0].transpose(0, 2, 1, 3).reshape(-1, 40) == 0
    assert (masks[:, :, 1] == 1).all() and masks[:, :, 0].mean() == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(dropped.mean(axis=0), 0.25, atol=0.03)
    np.testing.assert_allclose(np.corrcoef(dropped.T), np.eye(40), atol=0.08)


def test_averaged_weights_follow_the_models_and_leave_its_steps_alone():
    plain, averaged = learner("sord", epochs=8), learner("sord", epochs=8, average=0.5)
    expected = averaged.model.weights()
    for step in range(1, 49):
        loop.train([plain, averaged], until=step)
        share = max(1 / 3, 9 / (step + 9))
        expected = {
            name: weight + share * (plain.model.weights()[name] - weight) for name, weight in expected.items()
        }
    assert_close(averaged.judged.weights(), expected, 1e-6)
    np.testing.assert_equal(averaged.model.weights(), plain.model.weights())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"methods": ["poes", "hard-linear"], "seeds": [0, 1]}, {"backbone": "cnn", "augment": "strong"}],
    ids=["table", "images"],
)
def test_recording_never_changes_the_model(options, table, tmp_path):
    data = save_images(tmp_path / "data", count=16) if "backbone" in options else table
    shared = (
        {"methods": ["coral"], "epochs": 14, "batch_size": 8, "dropout": 0.2, "lr": 0.03} | QUICK | options
    )
    recordings = [{"snapshots": 200}, {"snapshots": 2, "tracked": 10}, {"snapshots": 5}]
    full, *sparse = (
        train(data, tmp_path / str(n), **shared, **recording) for n, recording in enumerate(recordings)
    )
    for runs, most in zip(sparse, (3, 5), strict=True):
        for run, other in zip(runs, full, strict=True):
            np.testing.assert_equal(weights(run), weights(other))
            assert run.progress.validation == other.progress.validation and len(run.epochs) <= most
            assert run.epochs[run.progress.best] == other.epochs[other.progress.best]
            assert run.progress.measures["test"] == other.progress.measures["test"]


@pytest.mark.slow
def test_the_kept_epoch_is_a_snapshot_wherever_it_falls(table, tmp_path):
    runs = train(
        table, tmp_path, methods=["upl-cosine"], seeds=range(6), epochs=30, snapshots=4, lr=0.05, **QUICK
    )
    for run in runs:
        maes, best = run.progress.validation, run.progress.best
        assert len(maes) == 30 and run.epochs[best] >= 30 - np.argmin(maes[::-1]) and run.epochs[-1] == 30
        assert run.measures(best)["val"]["mae"] == pytest.approx(maes[round(run.epochs[best]) - 1])
        assert run.epochs == sorted(set(run.epochs))
        np.testing.assert_allclose(predict(run, table).iloc[:, 2:], run.arrays(best)["p"], atol=1e-4)
    assert {run.epochs[run.progress.best] for run in runs} - set(recording_steps(30, 1, 4))


@pytest.mark.slow
@pytest.mark.parametrize(("cap", "sizes"), [((), [6]), (("--stack", 4), [3, 3]), (("--stack", 1), [1] * 6)])
def test_runs_are_stacked_unasked_and_the_flag_caps_it(cap, sizes, table, tmp_path, cpl, monkeypatch):
    stacks, real = [], recording.train_stack
    monkeypatch.setattr(
        recording, "train_stack", lambda runs, *rest: stacks.append(len(runs)) or real(runs, *rest)
    )
    runs = ("--method", "sord", "--method", "poes", "--method", "hard-linear", "--seed", 0, "--seed", 1)
    cpl("train", table, "--out", tmp_path / "out", "--epochs", 1, "--no-umap", *runs, *cap)
    assert stacks == sizes and len(list(tmp_path.glob("out/*/weights.safetensors"))) == 6


def test_a_stack_sizes_itself_to_the_memory_and_holds_only_runs_of_one_shape(table):
    dataset = load_dataset(spec := DataSpec(source=str(table)))

    def sizes(*settings, room=2**30, copies=20):
        plans = [SeedPlan(dataset, spec, chosen, 0) for chosen in settings]
        runs = [PlannedRun(Path("absent"), plan, "sord") for plan in plans for _ in range(copies)]
        return [len(stack) for stack in group_runs(runs, None, room)]

    assert sizes(Settings(), Settings(lr=0.1, alpha=1, dropout=0.5), Settings(dim=2)) == [40, 20]
    assert max(sizes(Settings(), copies=300)) <= MOST_RUNS and sizes(Settings(), room=0) == [1] * 20
    assert max(sizes(Settings(width=8192))) == 1 and 1 < max(sizes(Settings(width=2048))) < 10


@given(st.integers(1, 400), st.integers(2, 80), st.integers(0, 9))
def test_an_epoch_sees_every_sample_in_equal_batches(count, batch_size, epoch):
    batches = epoch_batches(np.zeros(count, int), batch_size, False, 0, epoch)
    assert batches.shape == batch_shape(count, batch_size) and set(batches.flat) == set(range(count))
    assert batches.size - count < len(batches) and all(len(set(batch)) == len(batch) for batch in batches)


@given(st.integers(1, 3000), st.integers(1, 500), st.integers(3, 300))
def test_no_epoch_lies_between_the_last_two_snapshots(epochs, steps, most):
    stops = recording_steps(epochs, steps, most)
    assert stops == sorted(set(stops)) and len(stops) <= most and stops[-1] - stops[-2] <= steps


def test_the_device_is_touched_only_by_the_thread_that_trains(table, tmp_path, monkeypatch):
    threads = set()
    for owner, name in ((torch.Tensor, "cpu"), (Model, "state_dict"), (Model, "load_state_dict")):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *given, real=real, **named: threads.add(get_ident()) or real(*given, **named)
        )

    class Breaking(Watcher):
        def training(self, run, share, done, total):
            if share > 0.6:
                raise KeyboardInterrupt

    asked = QUICK | {"methods": ["sord"], "seeds": range(3), "epochs": 3, "snapshots": 2}
    with pytest.raises(KeyboardInterrupt):
        train(table, tmp_path, watcher=Breaking(), **asked)
    train(table, tmp_path, **asked)
    assert threads == {get_ident()}


@pytest.mark.parametrize("backbone", ["mlp", "residual-mlp"])
def test_a_dense_backbone_stacks_learns_and_predicts(backbone, table, tmp_path):
    asked = QUICK | {
        "methods": ["upl-euclidean"],
        "backbone": backbone,
        "epochs": 8,
        "snapshots": 2,
        "lr": 0.01,
    }
    stacked, (alone,) = (
        train(table, tmp_path / "a", seeds=[1, 0], **asked),
        train(table, tmp_path / "b", **asked),
    )
    assert_close(weights(stacked[1]), weights(alone), 2e-3)
    assert alone.progress.measures["test"]["mae"] < alone.info.median_guess["mae"] / 2
    np.testing.assert_allclose(
        predict(alone, table).iloc[:, 2:], alone.arrays(alone.progress.best)["p"], atol=1e-4
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_each_sample_calibrates_at_the_epoch_that_the_others_choose(grouped, tmp_path):
    frame = graded_table(80).assign(size=np.random.default_rng(0).normal(size=80), patient=np.arange(80) // 2)
    asked = QUICK | {"methods": ["upl-euclidean"], "epochs": 12, "lr": 0.03, "label": "grade"}
    asked |= {"group": "patient"} if grouped else {"drop": ["patient"]}
    with pytest.raises(KeyboardInterrupt):
        train(frame, tmp_path, watcher=Shares(0.7), **asked)
    (run,) = train(frame, tmp_path, **asked)
    is_val, epochs = run.tracked.parts == VAL, [run.epochs.index(epoch) for epoch in range(1, 13)]
    p, predicted = (
        np.stack([run.arrays(index)[name][is_val] for index in epochs]) for name in ("p", "predicted")
    )
    errors, units = np.abs(predicted - run.tracked.labels[is_val]), run.tracked.rows[is_val] // (1 + grouped)
    lowest = [epoch - errors[epoch::-1].sum(axis=1).argmin() for epoch in range(12)]
    allowed = (errors - errors[lowest]).std(axis=1) * np.sqrt(len(units))
    others = np.array([errors[:, units != unit].sum(axis=1) for unit in units])
    chosen = 11 - (others <= np.minimum.accumulate(others, axis=1) + allowed)[:, ::-1].argmax(axis=1)
    assert len(set(chosen)) > 1
    expected = p[chosen, np.arange(len(units))]
    np.testing.assert_allclose(require_calibration(run).fitted.p, expected, atol=1e-6)
    calibrate(run, graded_table(40, seed=1).assign(patient=np.arange(40)))
    assert len(require_calibration(run).fitted) == 40
    np.testing.assert_allclose(calibrate(run).fitted.p, expected, atol=1e-6)
