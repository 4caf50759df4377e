import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cpl_core import find_runs, train
from cpl_core.experiments.study.command import run_study
from cpl_core.experiments.study.plan import StudyFile, expand, read_study
from cpl_core.experiments.study.task import run_task, stacked_tasks
from cpl_core.runs.swept_folders import swept_folders
from tests.support.workers import working_here

STUDIES = Path(__file__).parents[1] / "studies"
SWEEP = """
methods = ["upl-euclidean", "hard-semicircular"]
seeds = [0, 1, 2]
data = { source = "graded.csv" }
settings = { epochs = 3, snapshots = 3 }
sweep = { dim = [1, 2, 8] }
"""


@pytest.mark.slow
@working_here()
def test_a_study_carries_on_past_failures_skips_what_is_finished_and_reports(table, tmp_path, cpl):
    (tmp_path / "s.toml").write_text(SWEEP)
    arguments = ("study", tmp_path / "s.toml", "--out", tmp_path / "out", "--device", "cpu", "--workers", 1)
    assert cpl(*arguments, status=1).err.count("needs a plane") == 3
    runs, _ = find_runs(tmp_path / "out")
    stamps = [(run.path / "progress.json").stat().st_mtime_ns for run in runs]
    (tmp_path / "s.toml").write_text(SWEEP.replace("[1, 2, 8]", "[2, 8]"))
    assert re.search(r"^ Dim +8 +\S+ +2 ", cpl(*arguments).out.partition("What helps")[2], re.MULTILINE)
    assert len(runs) == 15 and stamps == [(run.path / "progress.json").stat().st_mtime_ns for run in runs]

    cpl("report", tmp_path / "out", "--plot", tmp_path / "sweeps.png")
    for kind in ("csv", "tex"):
        cpl("export", tmp_path / "out", "-o", tmp_path / f"results.{kind}")
    row = (
        pd.read_csv(tmp_path / "results.csv")
        .set_index(["method", "setting"])
        .loc["hard-semicircular", "dim 8"]
    )
    reported = json.loads(cpl("report", tmp_path / "out" / "dim=8", "--json").out)
    own, control = (
        [run["test"]["mae"] for run in reported if run["method"] == name]
        for name in ("hard-semicircular", "upl-euclidean")
    )
    assert (row["mae"], row["mae_sd"]) == pytest.approx((stats.tmean(own), stats.tstd(own)))
    gap = np.subtract(own, control).mean()
    assert row["difference"] == pytest.approx(gap) and row["ci_low"] < gap < row["ci_high"]
    assert (
        "Always the median" in (tmp_path / "results.tex").read_text()
        and (tmp_path / "sweeps.png").stat().st_size
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("methods = [", "not valid TOML"),
        (SWEEP.replace("dim =", "dims ="), "Did you mean 'dim'"),
        (SWEEP + "seed = 1", "seed"),
    ],
)
def test_a_wrong_study_file_gets_its_cause(text, cause, tmp_path, cpl):
    (tmp_path / "s.toml").write_text(text)
    assert cause in cpl("study", tmp_path / "s.toml", "--out", tmp_path, status=2).err


def test_the_committed_studies_expand(tmp_path):
    counts = {
        path.stem: len(expand(read_study(path), tmp_path))
        for path in sorted(STUDIES.glob("*/*.toml"), reverse=True)
    }
    assert (
        counts.items()
        >= {
            "historical-color": 150,
            "adience": 75,
            "aesthetics": 300,
            "wine": 130,
            "sweep-alpha": 280,
        }.items()
    )


LOOKALIKES = ["query: ", "query? ", "Query: ", "query__", "é" * 200, "é" * 201, "end", "end."]


@pytest.mark.slow
def test_train_sweeps_every_combination_into_a_studys_folders(table, tmp_path, cpl):
    words = [
        "train",
        table,
        "--out",
        tmp_path / "out",
        "--method",
        "sord",
        "--epochs",
        1,
        "--snapshots",
        2,
        "--no-umap",
    ]
    assert "needs images" in cpl(*words, "--sweep", "backbone=mlp,resnet18", status=2).err
    assert not (tmp_path / "out").exists()
    cpl(*words, "--sweep", "backbone=mlp,residual-mlp", "--sweep", "dim=2,4")
    runs = find_runs(tmp_path / "out")[0]
    assert {run.path.parent.name for run in runs} == {
        f"backbone={backbone},dim={dim}" for backbone in ("mlp", "residual-mlp") for dim in (2, 4)
    }
    assert all(
        run.path.parent.name == "backbone={backbone},dim={dim}".format(**run.info.settings) for run in runs
    )


def sweep_of(table, values, **settings):
    return StudyFile(
        methods=["sord"],
        data={"source": str(table)},
        settings={"snapshots": 2, "width": 8} | settings,
        sweep={"text_prefix": values},
    )


def test_swept_values_that_look_alike_get_a_folder_each_on_any_file_system(table, tmp_path):
    requests = expand(sweep_of(table, LOOKALIKES * 2), tmp_path)
    assert [request.settings.text_prefix for request in requests] == LOOKALIKES
    names = {Path(request.out).name.casefold().rstrip(".") for request in requests}
    assert len(names) == len(LOOKALIKES) and max(len(name.encode()) for name in names) < 256


def test_a_folder_stays_with_the_value_that_began_it(table, tmp_path):
    def folders(*values):
        requests = expand(sweep_of(table, values), tmp_path)
        return {request.settings.text_prefix: Path(request.out) for request in requests}

    begun = tmp_path / "text_prefix=query__"
    assert folders("query? ") == {"query? ": begun}
    train(table, begun, methods=["sord"], text_prefix="query? ", epochs=1, snapshots=2, umap=False)
    both = folders("query: ", "query? ")
    assert both["query? "] == begun != both["query: "]
    assert folders("query? ", "query: ") == both == folders("query: ") | folders("query? ")


def test_a_value_that_a_run_stores_in_another_form_keeps_its_folder(table, tmp_path):
    folder, asked = tmp_path / "bins", {"label": "size", "bins": (1.0, 2.0), "balance": True}
    train(table, folder, methods=["sord"], epochs=1, snapshots=2, umap=False, **asked)
    assert swept_folders(tmp_path, [("bins", asked | {"header": "none"})]) == [folder]
    study = sweep_of(table, [""]).model_copy(update={"sweep": {"balance": ["true"]}})
    folder = folder.rename(tmp_path / "balance=true")
    assert Path(expand(study, tmp_path)[0].out) == folder


def test_progress_counts_the_epochs_that_a_small_table_really_gets(table, tmp_path):
    requests, heard = expand(sweep_of(table, [""], epochs=2, least_steps=12, batch_size=64), tmp_path), []
    run_task("progress", requests, "cpu", heard.append)
    assert heard == sorted(set(heard)) and heard[0] < 1 / 4 and heard[-1] == 1


def test_a_study_is_shared_out_as_a_few_large_stacks(table, tmp_path):
    (tmp_path / "s.toml").write_text(
        SWEEP.replace("dim = [1, 2, 8]", "dim = [2, 8], lr = [0.1, 0.2], alpha = [1, 2]")
    )
    study = read_study(tmp_path / "s.toml")
    for stack, workers, sizes in ((None, 2, [24, 24]), (None, 4, [12] * 4), (10, 1, [8] * 6)):
        requests = expand(study.model_copy(update={"stack": stack}), tmp_path / "out")
        tasks = stacked_tasks(requests, "a study", workers)
        assert [len(task) for task in tasks] == sizes
        assert all(len({request.settings.dim for request in task}) == 1 for task in tasks)


def test_ray_ends_a_gpu_worker_after_its_task(table, tmp_path, monkeypatch):
    ray = pytest.importorskip("ray")
    submitted = []

    def submit(function, *_, **__):
        submitted.append(function)
        raise InterruptedError

    monkeypatch.setattr(ray, "init", lambda **_: None)
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 8, "GPU": 1})
    monkeypatch.setattr(ray.remote_function.RemoteFunction, "_remote", submit)
    (tmp_path / "s.toml").write_text(SWEEP)
    with pytest.raises(InterruptedError):
        run_study(read_study(tmp_path / "s.toml"), tmp_path / "out", address="none")
    assert (submitted[0]._num_gpus, submitted[0]._max_calls) == (1, 1)
