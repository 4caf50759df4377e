"""Runs recorded from the real Lightning."""

import random
from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

from cpl_core import Recorder, UserError, calibrate, create_method, open_run
from cpl_core.callbacks.lightning import LightningRecorder
from cpl_core.exports.numbers import points_table
from cpl_core.runs.calibration import read_calibration
from cpl_core.viewer.views import run_view
from tests.support.recorded import assert_each_sample_is_its_own, recorded_mae
from tests.support.trainers import Net, batches, fit, graded

pytestmark = pytest.mark.slow


class Silent(Net):
    def on_validation_epoch_end(self):
        """It logs no MAE that could show a recorded one to be wrong."""


class Regression(Silent):
    def __init__(self):
        super().__init__(1)

    def loss(self, outputs, y):
        return (outputs[:, 0] - y).square().mean()

    def decide(self, outputs):
        return outputs[:, 0].round().clamp(0, 3)


class Thresholds(Silent):
    def __init__(self, width=3):
        super().__init__(width)

    def loss(self, outputs, y):
        passed = y[:, None] > torch.arange(outputs.shape[1])
        return nn.functional.binary_cross_entropy_with_logits(outputs, passed.float())

    def decide(self, outputs):
        return (outputs[:, :3] > 0).sum(dim=1)


class TwoViews(Silent):
    def outputs(self, batch):
        return self(batch[0]) + self(batch[0] * 0.2 + 1), batch[1]


class Cautious(Net):
    def decide(self, outputs):
        return (outputs.softmax(dim=1).cumsum(dim=1) < 0.9).sum(dim=1)


class TwoTasks(Silent):
    def __init__(self):
        super().__init__()
        self.other = nn.Linear(8, 4)

    def outputs(self, batch):
        features = self.body(batch[0])
        own, self.others = self.head(features), self.other(features)
        return own, batch[1]

    def loss(self, outputs, y):
        return super().loss(outputs, y) + super().loss(self.others, 3 - y)


def without_class(label):
    return DataLoader([pair for pair in zip(*graded(48), strict=True) if pair[1] != label], 16)


@pytest.mark.parametrize(
    ("build", "lacking"),
    [
        (Regression, None),
        (Thresholds, None),
        (Thresholds, 3),
        (partial(Thresholds, 4), None),
        (TwoViews, None),
        (Cautious, None),
        (TwoTasks, None),
    ],
)
def test_a_model_whose_predictions_are_unknown_gets_no_score(build, lacking, tmp_path, caplog):
    fit(build, [LightningRecorder(tmp_path)], without_class(lacking))
    run = open_run(tmp_path)
    assert set(run.progress.measures["val"].values()) == {None} and read_calibration(tmp_path) is None
    assert run.info.classes == list("0123") and run_view(run).arrays["points"].shape[0] == 2
    assert "no score" in caplog.text and "predict=" in caplog.text


@pytest.mark.parametrize("build", [Regression, Thresholds, Cautious])
def test_a_models_own_rule_gives_its_score(build, tmp_path):
    class Returning(build):
        def validation_step(self, batch, _):
            super().validation_step(batch, _)
            return {"preds": self.decide(self(batch[0]))}

    asked = LightningRecorder(tmp_path / "asked", predict=build().decide)
    net = fit(Returning, [asked, LightningRecorder(tmp_path / "returned")])
    assert recorded_mae(tmp_path / "asked") == recorded_mae(tmp_path / "returned") == pytest.approx(net.mae)
    assert open_run(tmp_path / "asked").progress.measures["val"]["rps"] is None


@pytest.mark.parametrize(("lacking", "lowest"), [(0, 0), (3, 0), (3, 1)])
def test_a_validation_set_may_lack_an_end_class(lacking, lowest, tmp_path):
    class Counting(Net):
        def outputs(self, batch):
            return self(batch[0]), batch[1] - lowest

    held = DataLoader([(x, y + lowest) for x, y in without_class(lacking).dataset], 16)
    net = fit(Counting, [LightningRecorder(tmp_path)], held, batches(item=lambda x, y: (x, y + lowest)))
    assert recorded_mae(tmp_path) == pytest.approx(net.mae)
    assert open_run(tmp_path).info.classes == [str(lowest + rank) for rank in range(4)]


def test_a_recorder_that_is_told_no_predictions_gives_no_score(tmp_path):
    features, labels = graded(48)
    with Recorder(tmp_path, labels, parts=["val"] * 48) as recorder:
        recorder.record(1, features)
    assert recorded_mae(tmp_path) is None and read_calibration(tmp_path) is None
    assert not any(points_table([run_view(open_run(tmp_path))], "linear")["prediction"].dropna())
    with pytest.raises(UserError, match="without the model's predictions"):
        calibrate(tmp_path)


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_large_sorted_set_is_sampled_all_over_and_scored_whole(shuffle, tmp_path):
    inputs, labels = graded(12_000, is_sorted=True)
    held = batches(12_000, is_sorted=True, batch_size=500, shuffle=shuffle)
    net = fit(Net, [LightningRecorder(tmp_path)], held).eval()
    run, ids = assert_each_sample_is_its_own(tmp_path, net(inputs), labels)
    assert len(ids) == 1000 and np.bincount(run.tracked.labels).min() > 200
    np.testing.assert_allclose(run.arrays(-1)["features"], net.body(inputs[ids]).detach(), atol=1e-5)


class ScalesOnDevice(Net):
    def on_after_batch_transfer(self, batch, _):
        return (batch[0] - 100) / 30, batch[1]


class NoForward(Net):
    forward = nn.Module.forward

    def outputs(self, batch):
        return self.head(self.body(batch[0])), batch[1]


class Keyed(Net):
    def outputs(self, batch):
        return self(batch["image"]), batch["label"]


class Masked(Net):
    def forward(self, x, mask):
        return super().forward(x * mask)

    def outputs(self, batch):
        return self(*batch[:2]), batch[2]


class WithFeatures(Net):
    def forward(self, x):
        return (features := self.body(x)), self.head(features)

    def outputs(self, batch):
        return self(batch[0])[1], batch[1]


@pytest.mark.parametrize(
    ("build", "item", "options"),
    [
        (ScalesOnDevice, lambda x, y: (30 * x + 100, y), {}),
        (Net, lambda x, y: (x, y), {"precision": "bf16-true"}),
        (Net, lambda x, y: (x, y), {"precision": "bf16-mixed"}),
        (Net, lambda x, y: (x, y), {"precision": "64-true"}),
        (Net, lambda x, y: (x, y, int(x[0] * 48 + 0.5), x[1]), {}),
        (NoForward, lambda x, y: (x, y), {}),
        (Keyed, lambda x, y: {"image": x, "site": y % 2, "label": y}, {}),
        (Masked, lambda x, y: (x, torch.ones(3), y), {}),
        (WithFeatures, lambda x, y: (x, y), {}),
    ],
)
def test_the_score_is_of_what_the_trainer_saw(build, item, options, tmp_path):
    net = fit(build, [LightningRecorder(tmp_path)], batches(item=item), batches(item=item), **options)
    assert 0 < net.mae < 1 and recorded_mae(tmp_path) == pytest.approx(net.mae)
    assert open_run(tmp_path).arrays(-1)["features"].shape == (48, 8)


def test_shuffled_samples_keep_their_ids_and_texts_without_a_sanity_check(tmp_path):
    (inputs, labels), texts = graded(48), [f"text {row}" for row in range(48)]
    held = [batches(shuffle=True, num_workers=1, persistent_workers=True), batches(20)]
    how = {"num_sanity_val_steps": 0, "check_val_every_n_epoch": 2, "max_epochs": 4}
    net = fit(Net, [LightningRecorder(tmp_path, texts=texts, tracked=20)], held, **how).eval()
    run, ids = assert_each_sample_is_its_own(tmp_path, net(inputs), labels)
    assert run.epochs == [2, 4] and run.tracked.texts.cells == [[texts[row]] for row in ids]


@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ({"check_val_every_n_epoch": 2, "max_epochs": 4}, [2, 4]),
        ({"val_check_interval": 0.5, "num_sanity_val_steps": -1}, [0, 0.5, 1, 1.5, 2]),
    ],
)
def test_each_number_that_lightning_logs_stands_at_its_epoch(options, epochs, tmp_path):
    class Logging(Net):
        def on_validation_epoch_end(self):
            self.log("steps", float(self.global_step))
            if self.global_step == 4:
                self.log("once", 1.0)

        def on_train_epoch_end(self):
            self.log("done", self.current_epoch + 1.0)

    fit(Logging, [LightningRecorder(tmp_path)], training=batches(64), **options)
    run = open_run(tmp_path)
    assert run.epochs == epochs
    for index, epoch in enumerate(epochs):
        measures, is_end = run.measures(index), epoch in (1, 2, 4)
        assert measures["own"] == {"steps": 4 * epoch} | ({"done": epoch} if is_end else {}) | (
            {"once": 1} if epoch == 1 else {}
        )
        assert list(measures["loss"]) == ["train_loss"] * is_end and measures["val"]["mae"] is not None


class Stream(IterableDataset):
    def __init__(self, shuffles):
        self.shuffles = shuffles

    def __iter__(self):
        pairs = batches().dataset
        return iter(random.Random(torch.rand(1).item()).sample(pairs, len(pairs)) if self.shuffles else pairs)


def test_a_stream_is_followed_by_its_order(tmp_path):
    stream = DataLoader(Stream(shuffles=False), 16)
    net = fit(Net, [LightningRecorder(tmp_path)], stream, stream).eval()
    assert assert_each_sample_is_its_own(tmp_path, net(graded(48)[0]), graded(48)[1])[0].epochs == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "held", "cause"),
    [
        ({"layer": "bodi"}, batches(), "Did you mean 'body'"),
        ({"texts": ["one"]}, batches(), "texts has 1 entries for 48"),
        ({"predict": lambda outputs: 1 / 0}, batches(), "ZeroDivisionError"),
        ({"predict": lambda outputs: outputs.argmax(dim=1) + 1}, batches(), "from 0 to 3"),
        ({}, batches(item=lambda x, y: (x, y, y % 2)), "label="),
        ({}, DataLoader(Stream(shuffles=True), 16), "change from pass to pass"),
        ({"loader": [(torch.zeros(2, 9), torch.arange(2))]}, batches(), "cannot be multiplied"),
    ],
)
def test_what_cannot_be_recorded_warns_once_and_trains_as_unwatched(arguments, held, cause, tmp_path, caplog):
    watched = fit(Net, [LightningRecorder(tmp_path, **arguments)], held)
    assert caplog.text.count("training goes on") == 1 and cause in caplog.text
    torch.testing.assert_close(watched.state_dict(), fit(Net, [], held).state_dict(), rtol=0, atol=0)


def test_a_folders_run_is_kept_and_an_error_of_the_users_own_passes_through(tmp_path, caplog):
    class Failing(Net):
        def validation_step(self, batch, _):
            self(batch[0]) / {0: 1, 1: 1}[self.current_epoch]

    held = batches(item=lambda x, y: (x, y, y % 2))
    sampler, net = held.batch_sampler, Failing()
    with pytest.raises(KeyError):
        fit(lambda: net, [LightningRecorder(tmp_path, label=1)], held, max_epochs=3)
    assert held.batch_sampler is sampler and not any(part._forward_hooks for part in net.modules())
    fit(Net, [LightningRecorder(tmp_path)])
    assert "already holds a run" in caplog.text
    assert (open_run(tmp_path).status, open_run(tmp_path).epochs) == ("interrupted", [1, 2])


class WithMethod(Net):
    def __init__(self):
        super().__init__()
        self.head = create_method("centred-linear", 8, 4)

    def forward(self, x):
        return self.body(x)

    def loss(self, outputs, y):
        return self.head.loss(outputs, y)

    def decide(self, outputs):
        return self.head.predict(outputs)


@pytest.mark.parametrize("build", [Net, WithMethod])
def test_lightning_records_resumes_and_trains_as_it_would_unwatched(build, tmp_path):
    def trained(*callbacks, **options):
        saving = ModelCheckpoint(tmp_path / "saved", "last", enable_version_counter=False)
        return fit(build, [*callbacks, saving], batches(shuffle=True), enable_checkpointing=True, **options)

    unwatched, draw = trained().state_dict(), torch.rand(1)
    watched = trained(
        LightningRecorder(tmp_path / "run"), LightningRecorder(tmp_path / "other", batches(20, shuffle=True))
    )
    torch.testing.assert_close((watched.state_dict(), torch.rand(1)), (unwatched, draw), rtol=0, atol=0)
    net = trained(LightningRecorder(tmp_path / "run"), checkpoint=tmp_path / "saved/last.ckpt", max_epochs=4)
    run = open_run(tmp_path / "run")
    assert (run.epochs, run.info.has_proxies) == ([1, 2, 3, 4], build is WithMethod)
    assert recorded_mae(run.path) == pytest.approx(net.mae) and run_view(run).arrays["points"].shape == (
        4,
        48,
        3,
    )


def test_other_samples_and_an_empty_step_go_through_the_trainers_hooks_and_precision(tmp_path):
    class Idle(ScalesOnDevice):
        def validation_step(self, batch, _):
            pass

    scaled = partial(batches, item=lambda x, y: (30 * x + 100, y))
    recorders = [
        LightningRecorder(tmp_path / "20", scaled(20, shuffle=True)),
        LightningRecorder(tmp_path / "48", layer="body.0"),
    ]
    net = fit(Idle, recorders, scaled(), scaled(), precision="64-true").eval()
    for count, epochs in ((20, [0, 1, 2]), (48, [1, 2])):
        inputs, labels = graded(count)
        run, _ = assert_each_sample_is_its_own(tmp_path / str(count), net(inputs.double()), labels)
        assert run.epochs == epochs
    np.testing.assert_allclose(run.arrays(-1)["features"], net.body[0](inputs.double()).detach(), atol=1e-5)
