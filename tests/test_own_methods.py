"""A method from outside the package: in a file, as a class, or installed."""

import json
import re
import shutil
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from cpl_core import (
    Layout,
    Method,
    Option,
    ProxyMethod,
    SoftMethod,
    UserError,
    check_method,
    compare,
    find_runs,
    open_run,
    predict,
    train,
)
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.methods.baselines.classification import Classification
from cpl_core.methods.own import installed_methods
from cpl_core.runs.reader import read_arrays
from cpl_core.viewer.views import run_view
from cpl_core.watching import Watcher
from tests.support.processes import ROOT

QUICK = {"epochs": 6, "umap": False, "snapshots": 4, "dim": 4, "width": 16, "lr": 0.02}


class Scattered(Layout):
    """Random numbers, whole numbers and a frozen parameter, none of them registered with care."""

    def __init__(self, d, k):
        super().__init__(d, k)
        self.order, self.places = torch.randperm(k), torch.randn(k + 1, 2 * d)[1:, ::2]
        self.size = nn.Parameter(torch.tensor(1.0))
        self.shift = nn.Parameter(torch.randn(d), requires_grad=False)

    def forward(self):
        return self.size * self.places[self.order] + self.shift


class Laplace(SoftMethod):
    spread = Option(0.5, low=0.01)

    def log_target(self):
        return -(self.ranks[:, None] - self.ranks).abs() / self.spread


class Noisy(ProxyMethod):
    def losses(self, features, labels):
        p = self.probabilities(features + 0.1 * torch.randn_like(features))
        return (p.cumsum(dim=1) - (self.ranks >= labels[:, None]).float()).square().sum(dim=1)


@pytest.fixture
def zigzag(tmp_path):
    return shutil.copy(ROOT / "examples" / "zigzag.py", tmp_path / "my layouts.py")


def weights(run):
    return read_arrays(run.path / "weights.safetensors")


@pytest.mark.slow
def test_own_methods_train_the_same_stacked_alone_and_resumed(table, tmp_path):
    class Breaking(Watcher):
        def training(self, run, share, done, total):
            if share > 0.6:
                raise KeyboardInterrupt

    asked = QUICK | {"methods": [Scattered, Laplace, Noisy], "seeds": [0, 1], "spread": 0.7}
    with pytest.raises(KeyboardInterrupt):
        train(table, tmp_path / "stacked", watcher=Breaking(), **asked)
    assert {run.status for run in find_runs(tmp_path / "stacked")[0]} == {"interrupted"}
    stacked, alone = (
        train(table, tmp_path / "stacked", **asked),
        train(table, tmp_path / "alone", stack=1, **asked),
    )
    assert [run.path.name for run in stacked[:3]] == ["scattered-seed0", "laplace-seed0", "noisy-seed0"]
    for first, other in zip(stacked, alone, strict=True):
        for name, array in weights(first).items():
            np.testing.assert_allclose(array, weights(other)[name], atol=2e-3)
    assert [run.info.settings.get("spread") for run in stacked[:3]] == [None, 0.7, None]
    u = run_view(stacked[1]).run.arrays(-1)["u"]
    assert u[0, 1] / u[0, 0] == pytest.approx(np.exp(-1 / 0.7))
    assert [check_method(method).stacks for method in asked["methods"]] == [True, True, False]
    best = stacked[0].arrays(stacked[0].progress.best)["p"]
    np.testing.assert_allclose(predict(stacked[0], table).iloc[:, 2:], best, atol=1e-5)


@pytest.mark.slow
def test_only_code_that_is_named_runs(zigzag, table, tmp_path, cpl, monkeypatch):
    mark, run = tmp_path / "ran", tmp_path / "runs" / "zigzag-seed0"
    words = ["train", table, "--out", run.parent, "--method", f"{zigzag}:Zigzag", "--epochs", 3, "--no-umap"]
    cpl(*words, "--set", "height=2")
    assert open_run(run).info.settings["height"] == 2.0
    assert "height was 2.0, now 1.0" in cpl(*words, status=2).err
    assert "Did you mean 'height'" in cpl(*words, "--set", "hieght=2", status=2).err
    assert "greater than or equal to 0" in cpl(*words, "--set", "height=-1", status=2).err

    zigzag.write_text(f"{zigzag.read_text()}\n# Only a comment, and:\nopen({str(mark)!r}, 'w').close()\n")
    cpl("report", run.parent)
    cpl("export", run, "-o", tmp_path / "player.html")
    predicting = ["predict", run, table, "-o", tmp_path / "new.csv"]
    assert "--plugin" in cpl(*predicting, status=2).err
    with monkeypatch.context() as hosted:
        hosted.setenv("CPL_READ_ONLY", "1")
        cpl(*predicting, "--plugin", zigzag, status=2)
    assert not mark.exists()
    assert "very code" not in cpl(*predicting, "--plugin", zigzag).err and mark.exists()
    cpl(*words, "--set", "height=2")

    zigzag.write_text(zigzag.read_text().replace("% 2", "% 3"))
    assert "has changed" in cpl(*words, "--set", "height=2", status=2).err
    assert "very code" in cpl(*predicting, "--plugin", zigzag).err


@pytest.mark.slow
def test_an_option_is_swept_in_a_study(zigzag, table, tmp_path, cpl):
    study = f'methods = ["my layouts.py:Zigzag"]\n[data]\nsource = "{table.name}"\n[settings]\nepochs = 1\n'
    (tmp_path / "study.toml").write_text(f"{study}[sweep]\nheight = [0, 2]")
    said = cpl("study", tmp_path / "study.toml", "--out", tmp_path / "runs", "--workers", 1).out
    assert "Height" in said and re.findall(r"^ zigzag +(\d)", said, re.M | re.I)[:2] == ["0", "2"]
    flat, tall = (run.arrays(0)["proxies"] for run in find_runs(tmp_path / "runs")[0])
    assert [np.linalg.matrix_rank(proxies, 1e-4) for proxies in (flat, tall)] == [1, 2]


@pytest.mark.slow
def test_a_class_that_no_worker_can_import_is_tuned_and_compared_with_its_control(
    table, tmp_path, monkeypatch
):
    class Arc(Layout):
        similarity = "cosine"
        angle = Option(2.0, tries=(1.0, 3.0))

        def forward(self):
            angles = torch.linspace(0, self.angle, 4)
            return torch.stack([angles.cos(), angles.sin()], dim=1)

    protocol = {"folds": 2, "repeats": 1, "trials": 3, "inner_folds": 1, "workers": 1}
    result = compare(table, tmp_path / "out", methods=["upl-cosine", Arc], dim=2, epochs=3, **protocol)
    assert not result.info.failures and result.info.control == "upl-cosine"
    assert set(pd.read_csv(result.path / "trials.csv").query("method == 'arc'")["angle"]) == {1, 2, 3}
    assert rankings.gains(comparison_scores(result), "control")["method"].tolist() == ["arc"]
    chosen = json.loads(result.scores.query("method == 'arc'")["settings"].iloc[0])
    assert result.runs("graded")[1].info.settings["angle"] == chosen["angle"]
    with monkeypatch.context() as patch:
        patch.setattr("cpl_core.experiments.comparison.command.share_out", None)
        resumed = compare(table, tmp_path / "out", methods=[Arc], dim=2, epochs=3, **protocol)
    pd.testing.assert_frame_equal(resumed.scores, result.scores)
    edits = {"angle": Option(2.5, tries=(1.0, 3.0)), "forward": lambda self: torch.arange(8.0).reshape(4, 2)}
    for name, edited in edits.items():
        with monkeypatch.context() as patch, pytest.raises(UserError, match="the code of arc has changed"):
            patch.setattr(Arc, name, edited)
            compare(table, tmp_path / "out", methods=[Arc], dim=2, epochs=3, **protocol)


def test_an_installed_method_goes_by_its_name(table, tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "zigzag.py", tmp_path / "fancy.py")
    (info := tmp_path / "fancy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: fancy\nVersion: 1")
    (info / "entry_points.txt").write_text("[cpl_explorer.methods]\nsaw-tooth = fancy:Zigzag")
    monkeypatch.syspath_prepend(tmp_path)
    installed_methods.cache_clear()
    try:
        train(table, tmp_path / "runs", methods=["saw-tooth"], **QUICK)
        assert len(predict(tmp_path / "runs" / "saw-tooth-seed0", table)) == 160
    finally:
        installed_methods.cache_clear()
        del sys.modules["fancy"]


def layout(forward, **attributes):
    def __init__(self, dim, n_classes):
        Layout.__init__(self)
        self.free, self.loose = nn.Parameter(torch.randn(n_classes, dim)), [torch.randn(dim)]

    return type("Mine", (Layout,), {"__init__": __init__, "forward": forward} | attributes)


def head(**hooks):
    return type("Mine", (Classification,), hooks)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (layout(lambda self: self.free.T), r"\(K, D\), here \(5, 16\), but it is \(16, 5\)"),
        (layout(lambda self: self.free / 0), "not finite"),
        (layout(lambda self: self.free.detach()), "No gradient reaches 'free'"),
        (layout(lambda self: self.free[[0, 1, 1, 3, 4]]), "classes 1 and 2 coincide"),
        (layout(lambda self: self.free + torch.randn(16)), "at each call"),
        (layout(lambda self: self.free + self.loose[0]), "outside its state_dict"),
        (layout(lambda self: self.fre), r"line \d+ of test_own_methods.py: AttributeError"),
        (layout(lambda self: self.free, similarity="cos"), 'Use "euclidean" or "cosine"'),
        (layout(lambda self: self.free, scale=Option(1.0)), "already has"),
        (type("Mine", (Layout,), {}), "needs forward"),
        (type("Mine", (Method,), {}), "needs probabilities"),
        (type("Regression", (Layout,), {}), "is taken"),
        (nn.Linear, "must be a subclass"),
        (Scattered(2, 3), "the class itself"),
        ("nowhere.py:Mine", "no file"),
        ("layouts.py", "Name the class too"),
        (head(probabilities=lambda self, f: self.logits(f)), "softmax"),
        (head(losses=lambda self, f, y: self.logits(f)), r"must be a tensor shaped \(B,\)"),
        (head(losses=lambda self, f, y: y.float()), "to the features"),
        (
            head(losses=lambda self, f, y: self.probabilities(f).gather(1, y[:, None])[:, 0]),
            "sign of the loss",
        ),
        (head(decide=lambda self, f, p: p @ self.ranks), "whole class indices"),
    ],
)
def test_the_checker_names_the_fault(method, cause):
    with pytest.raises(UserError, match=cause):
        check_method(method)


class Tiring(Classification):
    def losses(self, features, labels):
        self.calls = getattr(self, "calls", 0) + 1
        if self.calls == 9:
            raise KeyError("tired")
        return super().losses(features, labels)


class Spoiled(Classification):
    """Its backward pass fails, though not on a batch of the checker's size."""

    def losses(self, features, labels):
        p = self.probabilities(features)
        return -(p.add_(1) if len(labels) > 9 else p).gather(1, labels[:, None])[:, 0]


def test_a_method_that_raises_is_named_and_the_others_finish(table, tmp_path, cpl):
    methods = ["sord", f"{__file__}:Tiring", f"{__file__}:Spoiled", f"{__file__}:Laplace"]
    words = [word for method in methods for word in ("--method", method)]
    printed = cpl("train", table, "--out", tmp_path / "out", "--epochs", 3, "--no-umap", *words, status=1)
    assert re.search(r"tiring failed in line \d+ of test_own_methods.py: KeyError", printed.err)
    assert "spoiled failed" in printed.err and "laplace" in printed.out
    runs = {run.info.method: run for run in find_runs(tmp_path / "out")[0]}
    assert {name for name, run in runs.items() if run.status == "finished"} == {"sord", "laplace"}
    (alone,) = train(table, tmp_path / "alone", methods=["sord"], epochs=3, umap=False)
    for name, array in weights(alone).items():
        np.testing.assert_allclose(array, weights(runs["sord"])[name], atol=1e-4)


def test_a_weight_that_is_rebound_learns_as_one_changed_in_place(table, tmp_path):
    class MaxNorm(nn.Linear):
        def forward(self, inputs):
            self.weight.data = torch.renorm(self.weight.data, 2, 0, 100.0)
            return super().forward(inputs)

    rebound, plain = (
        train(
            table, tmp_path / kind.__name__, methods=["sord"], backbone=partial(kind, out_features=6), **QUICK
        )[0]
        for kind in (MaxNorm, nn.Linear)
    )
    np.testing.assert_equal(weights(rebound), weights(plain))


def test_a_users_class_keeps_a_name_that_a_later_release_gave_to_a_built_in_method(table, tmp_path):
    (run,) = train(table, tmp_path, methods=[type("Emd", (Laplace,), {})], **QUICK | {"epochs": 1})
    assert run.info.method == "emd" and run.info.has_proxies and len(predict(run, table)) == 160
