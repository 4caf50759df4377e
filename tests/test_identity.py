"""One result is never taken for another, and the same one is known again."""

import json
import pickle
import re
import subprocess
import sys
import threading
from functools import partial, update_wrapper
from types import MappingProxyType, MethodType, SimpleNamespace

import numpy as np
import pytest
import torch

from cpl_core import (
    METHODS,
    DataSpec,
    ProxyMethod,
    Settings,
    UserError,
    create_method,
    find_runs,
    open_run,
    predict,
    train,
)
from cpl_core.analysis.scores.grouping import code_versions, differing_choices
from cpl_core.backbones import transformers
from cpl_core.backbones.custom import custom_reference
from cpl_core.data.in_memory import spec_fields
from cpl_core.methods.spec import resolve_method
from cpl_core.own_code.digest import version_of
from cpl_core.runs.identity import Identity
from cpl_core.runs.migrations import upgraded_run
from cpl_core.settings import MethodOptions
from tests.support.processes import ROOT
from tests.support.samples import graded_table, reviews, save_images

QUICK = {"epochs": 1, "snapshots": 2, "umap": False, "dim": 2, "width": 8}
LAYOUT = """
import functools
from types import SimpleNamespace

import torch
from cpl_core import Layout, Option

import {neighbour}

CFG = SimpleNamespace(power=1, names={{"a", "b", "c"}})
SHIFT = torch.tensor([0.5])
UNUSED = 1


@functools.lru_cache
def cached():
    return 3.0


class Mine(Layout):
    gap = Option(1.0, tries=(1.0, 2.0))

    def __init__(self, dim, n_classes, *, start=0.0):
        super().__init__()
        steps = (start + torch.arange(n_classes)) ** CFG.power + SHIFT + cached()
        self.points = self.gap * {neighbour}.stretch(steps)[:, None] * torch.eye(1, dim)

    @torch.no_grad()
    def forward(self):
        return 1.0 * self.points
"""


@pytest.fixture
def layout(tmp_path):
    """A file that imports a neighbour, whose name no other test has."""
    neighbour = tmp_path / f"helper_{abs(hash(tmp_path))}.py"
    neighbour.write_text("def stretch(steps):\n    return 2 * steps\n")
    (file := tmp_path / "mine.py").write_text(LAYOUT.format(neighbour=neighbour.stem))
    return SimpleNamespace(file=file, neighbour=neighbour, name=f"{file}:Mine")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def digest(layout):
    return resolve_method(layout.name).own.digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("power=1", "power=2"),
        ('"c"', '"d"'),
        ("Option(1.0", "Option(1.5"),
        ("[0.5]", "[0.6]"),
        ("start=0.0", "start=1.0"),
        ("return 3.0", "return 4.0"),
        ("1.0 * self", "2.0 * self"),
    ],
)
def test_whatever_the_code_reads_changes_its_digest(old, new, layout):
    before = digest(layout)
    edit(layout.file, old, new)
    assert digest(layout) != before


def test_a_neighbour_counts_and_comments_and_what_is_unused_do_not(layout):
    before = digest(layout)
    edit(layout.file, "UNUSED = 1", "# A remark.\n\nUNUSED = 2")
    assert digest(layout) == before
    edit(layout.neighbour, "2 *", "30 *")
    assert digest(layout) != before


def test_a_module_that_is_imported_inside_a_function_counts(layout):
    edit(layout.file, f"import {layout.neighbour.stem}\n", "")
    edit(layout.file, "        super()", f"        import {layout.neighbour.stem}\n        super()")
    before = digest(layout)
    edit(layout.neighbour, "2 *", "30 *")
    assert digest(layout) != before


def test_so_does_what_that_module_imports(layout):
    (inner := layout.file.with_stem(f"inner_{layout.neighbour.stem}")).write_text("FACTOR = 2\n")
    layout.neighbour.write_text(f"from {inner.stem} import FACTOR\nstretch = lambda steps: FACTOR * steps\n")
    edit(layout.file, f"import {layout.neighbour.stem}\n", "")
    edit(layout.file, "        super()", f"        import {layout.neighbour.stem}\n        super()")
    before = digest(layout)
    edit(inner, "2", "30")
    assert digest(layout) != before


def digest_of_reading(value):
    return version_of(lambda: value).digest


def test_cycles_and_what_cannot_be_pickled_still_get_a_digest(tmp_path):
    with (tmp_path / "log").open("w") as log:
        circle = SimpleNamespace(lock=threading.Lock(), log=log, power=1)
        circle.itself = circle
        before = digest_of_reading(circle)
        circle.lock = threading.Lock()
        assert digest_of_reading(circle) == before and log.write("still open")
        circle.power = 2
        assert digest_of_reading(circle) != before


class Scaled:
    def __init__(self, factor):
        self.factor = factor

    @torch.no_grad()
    def apply(self, values):
        return self.factor * values


@pytest.mark.parametrize(
    "make",
    [
        lambda n: (np.sin, np.cos)[n],
        lambda n: (torch.sin, torch.cos)[n],
        lambda n: (torch.nn.ReLU, torch.nn.GELU)[n],
        lambda n: torch.nn.Dropout(n / 2),
        lambda n: torch.ones(3, dtype=torch.bfloat16).requires_grad_(bool(n)),
        lambda n: torch.arange(5000) == 2500 + n,
        lambda n: np.arange(5000) == 2500 + n,
        lambda n: re.compile(f"a{n}"),
        lambda n: MappingProxyType({"power": n}),
        lambda n: dict.fromkeys(("ab", "ba")[n]),
        lambda n: update_wrapper(partial(edit, new=n), edit),
        lambda n: Scaled(n).apply,
        lambda n: MethodType(lambda self: n, Scaled(0)),
        lambda n: type("Unpicklable", (), {"__reduce__": None, "power": n})(),
    ],
)
def test_equal_values_give_one_digest_and_others_another(make):
    first, again, other = (digest_of_reading(make(n)) for n in (0, 0, 1))
    assert first == again != other


@pytest.mark.slow
def test_another_process_finds_the_same_digest(layout):
    program = f"from cpl_core.methods.spec import *; print(resolve_method({layout.name!r}).own.digest)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).strip() == digest(
        layout
    )


def test_a_worker_gets_the_code_that_was_named_or_refuses(layout):
    method = resolve_method(layout.name)
    named = create_method(method, 2, 3).proxies()
    sent = pickle.dumps(method)
    edit(layout.file, "power=1", "power=2")
    assert torch.equal(create_method(pickle.loads(sent), 2, 3).proxies(), named)
    edit(layout.neighbour, "2 *", "30 *")
    with pytest.raises(UserError, match="was edited after this work began"):
        pickle.loads(sent).load()


def test_an_edited_value_is_refused_and_two_versions_are_told_apart(layout, table, tmp_path):
    train(table, tmp_path / "v1", methods=[layout.name, "sord"], seeds=[0, 1], **QUICK)
    edit(layout.file, "power=1", "power=2")
    with pytest.raises(UserError, match=r"the code of .*Mine has changed"):
        train(table, tmp_path / "v1", methods=[layout.name], **QUICK)
    train(table, tmp_path / "v2", methods=[layout.name, "sord"], **QUICK)
    runs = find_runs(tmp_path)[0]
    versions = {(run.info.method, version) for run, version in zip(runs, code_versions(runs), strict=True)}
    assert versions == {("sord", ""), ("mine", "as in v1"), ("mine", "as in v2")}
    assert not {"alpha", "scale", "poes_prior_weight"} & runs[1].used_settings.keys()


def test_different_data_and_networks_of_one_name_differ(tmp_path):
    first, again, other = (DataSpec(**spec_fields(graded_table(seed=seed), {})) for seed in (0, 0, 1))
    assert first == again and hash(first) == hash(again) and first != other and hash(first) != hash(other)
    assert json.loads(first.model_dump_json())["source"] == "data"
    settings = []
    for width in (3, 4):
        (folder := tmp_path / str(width)).mkdir()
        (folder / "net.py").write_text(
            f"import torch\ndef make(n):\n    return torch.nn.Linear(n, {width})\n"
        )
        settings.append(Settings(backbone=custom_reference(f"{folder}/net.py:make")))
    assert settings[0] != settings[1] and hash(settings[0]) != hash(settings[1])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_declares_just_the_options_that_change_it(name):
    def loss_and_gradient(**options):
        torch.manual_seed(0)
        method = create_method(name, 4, 5, **options)
        loss = method.loss(torch.randn(20, 4), torch.arange(20) % 5)
        loss.backward()
        return [loss.item(), *(weight.grad.tolist() for weight in method.parameters())]

    spec, flags = resolve_method(name), dict(MethodOptions())
    defaults = flags | {key: option.default for key, option in spec.options.items()}
    assert defaults.items() >= flags.items()
    others = {key: value / 3 for key, value in defaults.items() if type(value) is float}
    others |= {"q_gradient": True, "soft_loss": "released"}
    read = {key for key, value in others.items() if loss_and_gradient(**{key: value}) != loss_and_gradient()}
    assert read == spec.options.keys()


def test_a_users_method_may_name_its_attributes_like_our_options():
    class Scaled(ProxyMethod):
        similarity = "cosine"

        def __init__(self, blueprint):
            super().__init__(blueprint)
            self.scale = torch.nn.Parameter(torch.tensor(1.0))

    assert "scale" in dict(create_method(Scaled, 3, 3).named_parameters())


def test_a_run_is_known_by_the_settings_that_it_used(table, tmp_path):
    asked = QUICK | {"methods": ["hard-linear", "soft-poisson-cosine", "poes"]}
    line, *_ = runs = train(table, tmp_path, **asked)
    assert [sorted(run.used_settings.keys() & MethodOptions.model_fields.keys()) for run in runs] == [
        ["decision", "q_gradient"],
        ["alpha", "decision", "q_gradient", "scale", "soft_loss", "tau_poisson"],
        ["decision", "poes_prior_weight", "poes_triplet_weight"],
    ]
    assert not {"augment", "max_tokens", "freeze"} & line.used_settings.keys() and not differing_choices(runs)
    for run in runs:
        assert (
            Identity.of(upgraded_run(run.info.model_copy(update={"unused": None, "format": 2})))
            == run.identity
        )
    assert train(table, tmp_path, **asked | {"methods": ["hard-linear"], "alpha": 1})[0].info == line.info
    with pytest.raises(UserError, match=r"alpha was 6\.0, now 1\.0"):
        train(table, tmp_path, **asked | {"alpha": 1})


@pytest.mark.slow
@pytest.mark.usefixtures("hub")
def test_a_frozen_model_that_changed_on_its_hub_is_named(tmp_path, monkeypatch):
    import timm

    hub, images, other = (
        tmp_path / "hub",
        save_images(tmp_path / "in", count=4),
        save_images(tmp_path / "new", count=1),
    )

    def publish():
        timm.models._hub.save_for_hf(timm.create_model("test_resnet"), hub, safe_serialization=True)

    publish()
    monkeypatch.setattr(
        timm.models._hub, "hf_hub_download", lambda *_, filename=None, **__: str(hub / (filename or _[1]))
    )
    asked = QUICK | {"backbone": "hf-hub:me/changing", "freeze": True, "image_size": 32, "methods": ["sord"]}
    (run,) = train(images, tmp_path / "runs", **asked)
    before = predict(run, images)
    publish()
    assert predict(run, images).equals(before)
    with pytest.raises(UserError, match="has changed on its hub"):
        predict(run, other)
    with pytest.raises(UserError, match="weights have changed"):
        train(images, tmp_path / "runs", **asked)
    (fresh,) = train(images, tmp_path / "fresh", **asked)
    assert not np.allclose(fresh.arrays(0)["features"], open_run(run.path).arrays(0)["features"])


@pytest.mark.slow
@pytest.mark.usefixtures("hub")
def test_so_is_a_text_encoder(encoder, tmp_path, monkeypatch):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    for loader in (AutoConfig, AutoTokenizer, AutoModel):
        monkeypatch.setattr(
            loader, "from_pretrained", lambda _, load=loader.from_pretrained, **how: load(encoder, **how)
        )
    asked = QUICK | {
        "backbone": "me/changing",
        "text_column": "review",
        "label": "stars",
        "methods": ["sord"],
    }
    (run,) = train(reviews(30), tmp_path, **asked)
    assert len(predict(run, ["so dull"])) == 1
    frozen = transformers.frozen_encoder

    def updated(name):
        (model := frozen(name)).downloaded[0].data += 1
        return model

    monkeypatch.setattr(transformers, "frozen_encoder", updated)
    with pytest.raises(UserError, match="has changed on its hub"):
        predict(run, ["so great"])


def test_a_value_that_is_nested_too_deeply_gets_a_message():
    chain = None
    for _ in range(20_000):
        chain = SimpleNamespace(rest=chain)
    with pytest.raises(UserError, match="nested too deeply"):
        version_of(lambda: chain)
