import json
import os
import re
import shlex
import subprocess
import sys
from typing import Literal, get_args, get_origin

import numpy as np
import pandas as pd
import pytest
from rich.text import Text

from cpl_core import DataSpec, Settings, find_runs, open_run
from cpl_core.cli.command_lines import command_line
from cpl_core.common.locations import DEMOS
from cpl_core.methods.catalog import PROXY_METHODS, method_title
from cpl_core.settings import TrainingRequest
from cpl_core.training import command
from tests.support.samples import GRADES, graded_table


@pytest.mark.slow
def test_train_report_export_and_predict(tmp_path, cpl):
    data, out = tmp_path / "наши данные.csv", tmp_path / "my runs"
    frame = graded_table().assign(grade=lambda frame: np.array(GRADES)[frame["grade"] - 3])
    frame.to_csv(data, index=False)
    assert "'superb'" in cpl("train", data, "--out", out, status=2).err
    printed = cpl(
        "train", data, "--out", out, "--classes", ",".join(GRADES), "--epochs", 30, "--dim", 5, "--no-umap"
    )
    assert "Hard-Semicircular" in printed.out and "Always the median" in printed.out

    runs = json.loads(cpl("report", out, "--json").out)
    assert [run["method"] for run in runs] == list(PROXY_METHODS)
    assert all((run["status"], run["seed"], run["classes"]) == ("finished", 0, GRADES) for run in runs)
    assert runs[2]["samples"] == {"train": 112, "val": 24, "test": 24} and runs[2]["test"]["unimodal"] == 1

    cpl("export", runs[2]["path"], "-o", tmp_path / "run.npz")
    arrays = np.load(tmp_path / "run.npz")
    steps = len(arrays["epochs"])
    shapes = {
        "features": (160, 5),
        "proxies": (4, 5),
        "p": (160, 4),
        "q": (4, 4),
        "layout": (160, 2),
        "layout_proxies": (4, 2),
    }
    assert (
        all(arrays[name].shape == (steps, *shape) for name, shape in shapes.items()) and "umap" not in arrays
    )
    closeness = 1 / (1 + np.square(arrays["features"][:, :, None] - arrays["proxies"][:, None]).sum(axis=3))
    np.testing.assert_allclose(arrays["p"], closeness / closeness.sum(axis=2, keepdims=True), atol=1e-5)

    frame.drop(columns="grade").iloc[:, ::-1].to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    cpl("predict", runs[2]["path"], tmp_path / "new.csv", "-o", tmp_path / "p.csv")
    predicted = pd.read_csv(tmp_path / "p.csv")
    assert list(predicted) == ["id", "prediction", *(f"p_{name}" for name in GRADES)]
    assert (predicted["prediction"] == frame["grade"]).mean() > 0.75
    frame[["size"]].to_csv(tmp_path / "new.csv", index=False)
    assert (
        "lacks 'weight', 'kind'"
        in cpl("predict", runs[2]["path"], tmp_path / "new.csv", "-o", tmp_path / "p.csv", status=2).err
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train absent.csv --out o", "no file or folder"),
        ("train spiral --out o --method linear", "Did you mean 'hard-linear'"),
        ("train spiral --out o --epochs 0", "epochs"),
        ("train spiral --out o --lr fast", "lr = 'fast'"),
        ("train spiral --out o --device tpu", "device"),
        pytest.param("train photos --out o --backbone resnet19", "no backbone", marks=pytest.mark.slow),
        ("train spiral --out o --dim 1", "needs a plane"),
        ("report .", "no readable run"),
        ("predict . x.csv -o p.csv", "not a run's folder"),
        ("study absent.toml --out o", "absent.toml"),
        ("app absent", "no folder"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(words, cause, cpl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in cpl(*words.split(), status=2).err
    assert not (tmp_path / "o").exists()


@pytest.mark.slow
@pytest.mark.parametrize("words", [["train", "--help"], ["report", DEMOS / "spiral"]])
def test_output_survives_a_narrow_encoding(words):
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    ran = subprocess.run([sys.executable, "-m", "cpl_core", *words], env=narrow, capture_output=True)
    assert ran.returncode == 0 and rb"\u03" in ran.stdout, ran.stderr


def test_the_command_that_the_app_shows_makes_the_same_request(cpl, monkeypatch):
    data = DataSpec(
        source="a b;$(x).csv",
        label="the 'grade'",
        classes=("-1", "(0, 2)", "a,b", 'say "x"'),
        drop=("x", "y z"),
        bins=(1.5, 3.0),
    )
    request = TrainingRequest(
        data=data,
        out="o ut",
        methods=("coral",),
        seeds=(1, 2),
        settings=Settings(freeze=True, pretrained=False, lr=1e-5),
        umap=False,
    )
    heard = []
    monkeypatch.setattr(command, "carry_out", lambda request, *_: heard.append(request) or [])
    cpl(*shlex.split(command_line(request))[1:], status=1)
    assert heard == [request]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_results_keep_their_cells_whole_in_a_narrow_terminal(cpl, monkeypatch, width):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", str(width))
    _, *lines = Text.from_ansi(cpl("report", DEMOS / "spiral").out).plain.splitlines()
    assert max(map(len, lines)) <= width
    for run in find_runs(DEMOS / "spiral")[0]:
        name, test = method_title(run.info.method).split(",")[0], run.progress.measures["test"]
        cells = name, f" {test['mae']:.3f} ", f" {100 * test['accuracy']:.1f} "
        assert any(all(cell in line for cell in cells) for line in lines)


@pytest.mark.slow
def test_every_sample_is_exported_with_the_very_split_from_any_folder(table, tmp_path, cpl, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, tracked in (("few", 10), ("all", 1000)):
        cpl(
            "train",
            table.name,
            "--out",
            name,
            "--method",
            "coral",
            "--epochs",
            3,
            "--tracked",
            tracked,
            "--no-umap",
        )
    monkeypatch.chdir(tmp_path / "few")
    for name in ("few", "all"):
        cpl("export", tmp_path / name, "-o", f"{name}.csv", "--samples")
    few, whole = pd.read_csv("few.csv"), pd.read_csv("all.csv")
    pd.testing.assert_frame_equal(few, whole, atol=1e-5)
    assert few["id"].tolist() == list(range(2, 162)) and few["label"].equals(pd.read_csv(table)["grade"])
    (reported,) = json.loads(cpl("report", tmp_path / "few", "--json").out)
    tested = few[few["part"] == "test"]
    assert (tested["label"] - tested["prediction"]).abs().mean() == pytest.approx(reported["test"]["mae"])
    table.rename("moved.csv")
    assert "--data" in cpl("export", ".", "-o", "s.csv", "--samples", status=2).err
    cpl("export", ".", "-o", "s.csv", "--samples", "--data", "moved.csv")
    pd.read_csv("moved.csv")[1:].to_csv("moved.csv", index=False)
    assert "no longer" in cpl("export", ".", "-o", "s.csv", "--samples", "--data", "moved.csv", status=2).err


def test_an_option_that_is_given_twice_gets_a_note(tmp_path, cpl):
    graded_table().to_csv(tmp_path / "t.csv", index=False)
    repeats = ["--lr", 0.1, "--set", "lr=0.2", "--epochs", 2, "--epochs", 1, "--method", "sord", "--no-umap"]
    notes = cpl("train", tmp_path / "t.csv", "--out", tmp_path, *repeats).err
    assert "--set lr=0.2 counts" in notes and "--epochs is given more than once" in notes
    info = open_run(tmp_path / "sord-seed0").info
    assert (info.settings["lr"], info.settings["epochs"]) == (0.2, 1)


def test_the_help_leads_with_a_dozen_options(cpl):
    first = re.split("╰", cpl("train", "--help").out.partition("─ Options")[2])[0]
    assert len(re.findall(r"^│ [ *] +--(?!help)", first, re.MULTILINE)) == 12 and "--label" in first


def test_the_help_shows_each_option_once_and_says_what_it_takes(cpl):
    shown = re.findall(r"^│[ *]{1,4}--([a-z-]+)", cpl("train", "--help").out, re.MULTILINE)
    for name, field in (DataSpec.model_fields | Settings.model_fields).items():
        assert name == "source" or shown.count(name.replace("_", "-")) == 1
        kinds = [field.annotation, *get_args(field.annotation)]
        choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
        assert field.description.endswith(".") and all(choice in field.description for choice in choices)


def test_the_help_gives_each_commands_own_defaults(cpl):
    for name, dim in (("train", 64), ("compare", 16)):
        words = " ".join(cpl(name, "--help").out.replace("│", "").split())
        assert re.search(r"--dim The .*?The default is (\d+)", words)[1] == str(dim)


def test_the_commands_that_most_work_needs_come_first(cpl):
    first = cpl("--help").out.partition("─ Start here")[2].partition("╰")[0]
    assert re.findall(r"^│ (\w+)", first, re.MULTILINE) == ["app", "train", "compare", "predict"]
