"""Kills, full disks, clashes and damage."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cpl_core import UserError, find_runs, open_run, predict, train
from cpl_core.projections.renewing import renew_pictures
from cpl_core.runs.files import write_arrays
from cpl_core.runs.manage import delete_run, rename_run
from cpl_core.runs.reader import read_arrays
from cpl_core.runs.writer import RunWriter
from cpl_core.training.observers import checkpoints
from cpl_core.viewer.views import run_view
from cpl_core.watching import Watcher
from tests.support.runs import FORMAT_1, Shares, assert_same_run
from tests.support.samples import graded_table, save_images

OPTIONS = {"methods": ["soft-binomial-euclidean"], "umap": False, "device": "cpu"}


def committed(folder):
    runs, broken = find_runs(folder, check=True)
    assert not broken
    return len(runs[0].epochs) if runs else -1


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_process_killed_at_several_points_resumes_to_the_same_numbers(table, tmp_path):
    # After one slow write the next would wait, perhaps until the run has ended.
    hasty = "from cpl_core.training.observers import checkpoints; checkpoints._COMMIT_PATIENCE = 0"
    command = [sys.executable, "-c", f"{hasty}; from cpl_core.cli import main; main()", "train", table]
    command += ["--out", tmp_path / "broken", "--no-umap"]
    command += ["--method", *OPTIONS["methods"], "--epochs", "100", "--batch-size", "8", "--device", "cpu"]
    for snapshots, blow in (
        (0, signal.SIGKILL),
        (8, signal.SIGINT),
        (22, signal.SIGKILL),
    ):
        # A test runner in the background hands down an ignored SIGINT.
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        while committed(tmp_path / "broken") < snapshots:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(blow)
        assert b"Traceback" not in process.communicate()[1]
        assert (
            committed(tmp_path / "broken") >= snapshots
            and find_runs(tmp_path / "broken")[0][0].status == "interrupted"
        )
    resumed, whole = (
        train(table, tmp_path / name, epochs=100, batch_size=8, **OPTIONS)[0] for name in ("broken", "whole")
    )
    assert_same_run(resumed, whole)


@pytest.mark.slow
@pytest.mark.parametrize("on_images", [False, True])
def test_a_disk_that_fills_at_any_write_loses_nothing(on_images, table, tmp_path, monkeypatch):
    data = save_images(tmp_path / "images") if on_images else table
    options = OPTIONS | {"epochs": 2, "snapshots": 4, "batch_size": 8}
    monkeypatch.setattr(checkpoints, "_COMMIT_PATIENCE", 0)
    (whole,), real_write = train(data, tmp_path / "whole", **options), Path.write_bytes
    for room in range(0, 15, 3 if on_images else 1):
        writes = iter(range(room))

        def write(path, content, writes=writes):
            if next(writes, None) is None:
                real_write(path, content[: len(content) // 2])
                raise OSError(errno.ENOSPC, "No space left on device")
            return real_write(path, content)

        with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
            full.setattr(Path, "write_bytes", write)
            train(data, tmp_path / str(room), **options)
        committed(tmp_path / str(room))
        assert_same_run(train(data, tmp_path / str(room), **options)[0], whole)


def test_a_finished_run_is_skipped_and_never_reused_for_other_settings_or_data(table, tmp_path):
    (run,) = train(table, tmp_path / "out", epochs=1, **OPTIONS)
    stamps = {path: path.stat().st_mtime_ns for path in run.path.rglob("*")}
    train(table, tmp_path / "out", epochs=1, **OPTIONS)
    with pytest.raises(UserError, match="epochs was 1, now 2"):
        train(table, tmp_path / "out", epochs=2, **OPTIONS)
    graded_table(seed=1).to_csv(table, index=False)
    with pytest.raises(UserError, match="the data has changed"):
        train(table, tmp_path / "out", epochs=1, **OPTIONS)
    assert stamps == {path: path.stat().st_mtime_ns for path in run.path.rglob("*")}


def test_two_writers_cannot_share_a_run(table, tmp_path):
    with (
        RunWriter(tmp_path / "soft-binomial-euclidean-seed0"),
        pytest.raises(UserError, match="Another process"),
    ):
        train(table, tmp_path, epochs=1, **OPTIONS)


def test_damaged_and_newer_runs_get_a_message_and_hide_no_other(tmp_path, cpl):
    for name in ("whole", "cut", "garbled", "newer"):
        shutil.copytree(FORMAT_1 / "table", tmp_path / name)
    (tmp_path / "cut" / "snapshots" / "0001.safetensors").write_bytes(b"\0" * 9)
    (tmp_path / "garbled" / "run.json").write_text("{")
    (tmp_path / "newer" / "run.json").write_text('{"format": 99}')
    printed = cpl("report", tmp_path, "--json")
    assert [Path(run["path"]).name for run in json.loads(printed.out)] == ["whole"]
    assert printed.err.count("is damaged") == 2 and "Upgrade cpl-explorer" in printed.err


@pytest.mark.slow
def test_an_earlier_releases_umap_is_made_anew(tmp_path):
    run = open_run(shutil.copytree(FORMAT_1 / "table", tmp_path / "run"))
    assert "umap_points" not in run_view(run).arrays
    renew_pictures([run])
    assert run_view(run).arrays["umap_points"].shape == (3, 12, 2)


def test_runs_of_format_1_open_whole(tmp_path):
    run, pictures = open_run(FORMAT_1 / "table"), open_run(FORMAT_1 / "images")
    assert (run.info.format, run.info.classes, run.epochs[-1]) == (1, ["3", "4", "5", "6"], 8)
    assert run_view(run).arrays["points"].shape[:2] == (3, 12) and run.tracked.texts.columns[2] == "kind"
    assert "regions" in run_view(pictures).arrays and pictures.tracked.thumbnails
    cells = "\n".join(",".join(row) for row in [run.tracked.texts.columns, *run.tracked.texts.cells])
    (tmp_path / "rows.csv").write_text(cells, "utf-8")
    np.testing.assert_allclose(
        predict(run, tmp_path / "rows.csv").iloc[:, 2:], run.arrays(run.progress.best)["p"], atol=1e-4
    )
    assert len(predict(pictures, save_images(tmp_path / "new", count=1))) == 3


@pytest.mark.parametrize("name", ["table", "images"])
def test_a_run_left_unfinished_in_format_1_resumes(name, table, tmp_path, monkeypatch):
    # Predicting is float32, so a snapshot equals it only if it is too, also on a CPU with bfloat16.
    monkeypatch.setattr("cpl_core.training.inputs.feeds.half_precision", lambda *_: None)
    before = open_run(FORMAT_1.with_name("format-1-unfinished") / name)
    data = table if before.info.columns else save_images(tmp_path / "images")
    path = shutil.copytree(before.path, tmp_path / "out" / f"{before.info.method}-seed0")
    chosen = before.info.settings | {"tracked": 12 if before.info.columns else None}
    watcher = Shares()
    (run,) = train(data, path.parent, methods=[before.info.method], umap=False, watcher=watcher, **chosen)
    kept, epochs = len(before.epochs), chosen["epochs"]
    assert (run.status, run.info.format, run.epochs[:kept], run.epochs[-1]) == (
        "finished",
        3,
        before.epochs,
        epochs,
    )
    assert watcher.shares[0] > before.epochs[-1] / epochs and len(run.progress.validation) == epochs
    assert run.progress.measures["val"]["mae"] <= before.progress.measures["val"]["mae"]
    for index in range(kept):
        np.testing.assert_equal(run.arrays(index), before.arrays(index))
    np.testing.assert_allclose(
        predict(run, data).iloc[run.tracked.rows, 2:], run.arrays(run.progress.best)["p"], atol=1e-4
    )


def test_runs_of_format_2_open_whole_and_resume(table, tmp_path):
    run = open_run(FORMAT_1.with_name("format-2") / "table")
    assert (run.info.format, len(run.progress.validation), run.info.settings["average"]) == (2, 8, 1)
    np.testing.assert_allclose(
        predict(run, table).iloc[run.tracked.rows, 2:], run.arrays(run.progress.best)["p"], atol=1e-4
    )
    shutil.copytree(run.path.with_name("unfinished-table"), tmp_path / "out" / f"{run.info.method}-seed0")
    (resumed,) = train(table, tmp_path / "out", watcher=(watcher := Shares()), **OPTIONS, **run.info.settings)
    assert watcher.shares[0] > 0.5 and resumed.epochs == run.epochs
    np.testing.assert_allclose(resumed.arrays(-1)["p"], run.arrays(-1)["p"], atol=1e-3)


@pytest.mark.slow
def test_a_stack_broken_off_anywhere_resumes_each_run_from_its_own_step(table, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_COMMIT_PATIENCE", 0)
    options = OPTIONS | {
        "methods": ["regression", "poes"],
        "epochs": 9,
        "snapshots": 3,
        "average": 1,
        "lr": 0.05,
    }
    for seeds, share in (([0, 1], 0.4), ([2, 3], 0.8)):
        with pytest.raises(KeyboardInterrupt):
            train(table, tmp_path / "broken", seeds=seeds, watcher=Shares(share), **options)
    resumed, whole = (
        train(table, tmp_path / name, seeds=range(4), **options) for name in ("broken", "whole")
    )
    for first, other in zip(resumed, whole, strict=True):
        assert_same_run(first, other)


def test_renaming_and_deleting(tmp_path):
    path = shutil.copytree(FORMAT_1 / "table", tmp_path / "run")
    rename_run(path, "  first\ntry ")
    assert open_run(path).title == "first try"
    with pytest.raises(UserError, match="not a run"):
        delete_run(tmp_path)
    with RunWriter(path), pytest.raises(UserError, match="Another process"):
        delete_run(path)
    delete_run(path)
    assert not list(tmp_path.iterdir())


def test_arrays_that_are_not_contiguous_are_stored_right_and_readable_by_others(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    write_arrays(tmp_path / "a", {"a": array})
    (tmp_path / "plain").touch()
    np.testing.assert_array_equal(read_arrays(tmp_path / "a")["a"], array)
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_training_outlasts_a_reader_that_holds_its_files_as_on_windows(table, tmp_path, monkeypatch):
    real, refusals = Path.replace, itertools.cycle([True, False, False, False])

    def replace(path, target):
        if target.exists() and next(refusals):
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert train(table, tmp_path, epochs=2, **OPTIONS)[0].status == "finished"


@pytest.mark.skipif(os.name == "nt", reason="a folder in use cannot be deleted")
@pytest.mark.parametrize("restarted", [False, True])
def test_a_run_whose_folder_is_deleted_stops_and_leaves_its_successor_alone(restarted, table, tmp_path):
    class Deleter(Watcher):
        def training(self, run, share, done, total):
            if share == 0.5:
                time.sleep(0.1)
                shutil.rmtree(tmp_path / "out")
                self.second = restarted and train(table, tmp_path / "out", epochs=1, dim=3, **OPTIONS)[0]

    with pytest.raises(UserError, match="was deleted or moved while it trained"):
        train(table, tmp_path / "out", epochs=4, watcher=(deleter := Deleter()), **OPTIONS)
    if restarted:
        assert open_run(deleter.second.path).progress == deleter.second.progress
        assert_same_run(deleter.second, train(table, tmp_path / "alone", epochs=1, dim=3, **OPTIONS)[0])
    else:
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["weights.safetensors", "snapshots/0001.safetensors"])
def test_a_finished_run_that_is_cut_short_is_not_called_finished(name, table, tmp_path):
    (run,) = train(table, tmp_path, epochs=1, **OPTIONS)
    (run.path / name).write_bytes((run.path / name).read_bytes()[:-8])
    with pytest.raises(UserError, match=f"{Path(name).name} is damaged"):
        train(table, tmp_path, epochs=1, **OPTIONS)


@pytest.mark.parametrize("pattern", ["resume-*", "snapshots/0001.*"])
def test_an_unfinished_run_that_is_cut_short_is_trained_again(pattern, table, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(table, tmp_path / "cut", epochs=4, watcher=Shares(0.6), **OPTIONS)
    (file,) = tmp_path.glob(f"cut/*/{pattern}")
    file.write_bytes(file.read_bytes()[:-8])
    assert_same_run(*(train(table, tmp_path / name, epochs=4, **OPTIONS)[0] for name in ("cut", "whole")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"tracked": 20_000, "dim": 4096, "snapshots": 2000, "epochs": 2000},
            r"needs about 6\d\d\.\d GB of disk",
        ),
        ({"width": 8192, "epochs": 1}, "of memory"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(options, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**11))
    monkeypatch.setattr("cpl_core.common.resources.free_memory", lambda: 10**9)
    with pytest.raises(UserError, match=cause):
        train("diamonds", tmp_path / "out", **OPTIONS | options)
    assert not (tmp_path / "out").exists()
