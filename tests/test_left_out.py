"""What the user left out is in no file, and what is handed on names no folder of the user's."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import DataSpec, open_run, predict, train
from cpl_core.cli.options import data_spec
from cpl_core.data.sources import load_dataset
from cpl_core.grading.prediction import apply_run
from cpl_core.jobs.answers import store_answer
from cpl_core.runs.private_paths import short_paths
from cpl_core.viewer.views import panel_notes
from tests.support.runs import MARKER, OLD_WINNER
from tests.support.samples import graded_table, reviews, save_images
from tests.support.unpacking import files_with, unpacked
from tests.support.workers import working_here

BRIEF = {"methods": ["sord"], "epochs": 1, "snapshots": 2, "dim": 2, "width": 4, "umap": False}
FLAGS = ["--method", "sord", "--epochs", 1, "--snapshots", 2, "--dim", 2, "--width", 4]


def clinic(rows=60, seed=0):
    """The first two are for --drop, the next for --group, and the reader leaves out the last by itself."""
    return graded_table(rows, seed).assign(
        patient_id=[f"{MARKER}id-{seed}-{row}" for row in range(rows)],
        diagnosis=[f"{MARKER}diagnosis-{row % 3}" for row in range(rows)],
        family=[f"{MARKER}family-{row // 2}" for row in range(rows)],
        email=[f"{MARKER}{row}@example.org" for row in range(rows)],
    )


def scene_of(page):
    *_, packed = unpacked(page.read_bytes())
    header = json.loads(packed[8 : 8 + int.from_bytes(packed[:8], "little")])
    return json.loads(header["__metadata__"]["scene"])


@pytest.mark.slow
@working_here()
def test_a_marker_is_in_no_file_unless_its_column_is_asked_for(cpl, tmp_path, monkeypatch):
    monkeypatch.setattr("cpl_core.exports.site.recorded_scenes", dict)
    monkeypatch.setenv("CPL_CACHE_DIR", str((out := tmp_path / "out") / "cache"))
    clinic().to_csv(data := tmp_path / "clinic.csv", index=False)
    clinic(20, seed=1).to_csv(new := tmp_path / "new.csv", index=False)
    reading = [data, "--drop", "Patient_ID,diagnosis", "--group", "family", *FLAGS]
    run, handed = out / "runs" / "sord-seed0", out / "handed"
    cpl("train", *reading, "--no-umap", "--out", run.parent)
    small = ["--folds", 2, "--repeats", 1, "--trials", 1, "--inner-folds", 1, "--workers", 1]
    cpl("compare", *reading, *small, "--out", out / "verdict")
    cpl("audit", *reading[:5], "--epochs", 1, "--width", 4, "-o", handed / "doubts.csv")
    cpl("importance", run)
    cpl("explain", run, "--most", 2, "-o", handed / "own.html")
    cpl("calibrate", run, "--on", new)
    for model, name in ((run, "run"), (out / "verdict" / "best", "best")):
        cpl("predict", model, new, "-o", handed / f"{name}-graded.csv", "--familiarity")
        for kind in ("html", "csv", "npz"):
            said = cpl("explain", model, new, "--most", 2, "-o", handed / f"{name}-why.{kind}").err
            assert "It holds samples' ids" in said
    store_answer(out / "job", apply_run(open_run(run), DataSpec(source=str(new))), open_run(run))
    for kind in ("svg", "pdf", "csv", "tex", "onnx"):
        cpl("export", run, "-o", handed / f"run.{kind}", "--scene", "colour=column&by=diagnosis")
    cpl("export", out / "verdict", "-o", handed / "paper.zip")
    cpl("export", run, "-o", handed / "curves.csv", "--table", "curves")
    for name, *options in (["run.npz"], ["points.csv", "--table", "points"], ["all.csv", "--samples"]):
        assert "ids and grades, and no other column." in cpl("export", run, "-o", handed / name, *options).err

    def publish():
        page = cpl("export", run, "-o", handed / "run.html", "--scene", f"http://localhost/?run={run}")
        return page.err, cpl("site", run.parent, "--out", handed / "site").err

    assert all("these columns: 'size', 'weight', 'kind', 'grade'." in said for said in publish())
    assert not files_with(MARKER, out)
    assert not files_with(tmp_path.name, handed) and not files_with(tmp_path.name, out / "verdict" / "best")

    cpl("train", *reading, "--no-umap", "--out", run.parent, "--show-columns", "diagnosis")
    assert all("'grade', 'diagnosis'." in said for said in publish())
    cpl("explain", run, new, "--most", 2, "-o", handed / "run-why.html")
    (scene,) = (file for file in files_with(MARKER, out) if file.endswith(".scene"))
    pages = {"handed/run.html", "handed/run-why.html"}
    assert files_with(MARKER, out) == {"runs/sord-seed0/samples.json", scene, *pages}
    assert not any(files_with(MARKER + rest, out) for rest in ("id", "family", "1@"))
    assert "&#x27;diagnosis&#x27;" in (handed / "run.html").read_text("utf-8")
    cpl("compare", *reading, *small, "--out", out / "verdict", "--show-columns", "diagnosis")
    assert {file.split("/")[0] for file in files_with(MARKER, out / "verdict")} == {"runs"}
    assert "diagnosis" in [column["name"] for column in scene_of(handed / "run.html")["columns"]]


def test_the_search_sees_through_the_wrappings(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", ids=np.array([f"{MARKER}1"] * 9))
    assert files_with(MARKER, tmp_path) == {"a.npz"}


@pytest.mark.slow
def test_a_shown_column_is_no_input_and_goes_once_it_is_no_longer_asked_for(tmp_path):
    options = BRIEF | {"drop": ["patient_id", "family"]}
    (run,) = train(clinic(), tmp_path, show_columns=["Diagnosis", "email"], **options)
    assert [code.name for code in run.info.codes] == ["size", "weight", "kind"]
    assert run.tracked.texts.columns == ["size", "weight", "kind", "grade", "diagnosis", "email"]
    train(clinic(), tmp_path, **BRIEF, drop=["patient_id", "family", "diagnosis"])
    assert not files_with(MARKER, tmp_path)
    assert data_spec("a.csv", {"show_columns": ["a,b", "c"]}).show_columns == ("a", "b", "c")


@pytest.mark.slow
def test_a_dropped_column_names_the_samples_only_if_asked(tmp_path):
    (run,) = train(clinic(), tmp_path, drop=["patient_id", "diagnosis", "family"], **BRIEF)
    assert predict(run, clinic(2))["id"].tolist() == ["0", "1"]
    assert predict(run, clinic(2), id_column="patient_id")["id"][1] == f"{MARKER}id-0-1"


@pytest.mark.slow
def test_a_page_of_new_samples_holds_no_other(cpl, tmp_path):
    rows = graded_table(60).assign(id=[f"{MARKER}{row}" for row in range(60)])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    (run,) = train(tmp_path / "rows.csv", tmp_path / "runs", **BRIEF)
    graded_table(3, seed=1).to_csv(tmp_path / "new.csv", index=False)
    cpl("explain", run.path, "-o", tmp_path / "pages" / "own.html", "--most", 2)
    cpl("explain", run.path, tmp_path / "new.csv", "-o", page := tmp_path / "pages" / "why.html")
    scene = scene_of(page)
    assert [len(block["ids"]) for block in scene["sampleSets"][0]["blocks"]] == [0, 3]
    assert len(scene["runs"][0]["explanations"]) == 3 and not scene["columns"]
    assert files_with(MARKER, page.parent) == {"own.html"}


def test_a_run_of_an_earlier_release_exports_none_of_what_it_should_not_hold(cpl, tmp_path):
    assert files_with(MARKER, OLD_WINNER) == {"samples.json"}
    for name, *options in (["a.html"], ["a.npz"], ["a.csv", "--table", "points"]):
        cpl("export", OLD_WINNER, "-o", tmp_path / name, *options)
    assert not files_with(MARKER, tmp_path) and not files_with("jane.doe", tmp_path)
    assert open_run(OLD_WINNER).tracked.texts.columns == ["size", "weight", "kind", "grade"]


@pytest.mark.slow
def test_images_store_no_other_column_and_a_page_has_none_of_their_folders(cpl, tmp_path):
    files = sorted(save_images(tmp_path / "jane.doe" / "scans").rglob("*.png"))
    table = pd.DataFrame({"file": map(str, files), "grade": [file.parent.name for file in files]})
    options = BRIEF | {"image_column": "file", "images": tmp_path / "jane.doe" / "scans"}
    (run,) = train(table.assign(name=MARKER), tmp_path / "runs", **options)
    cpl("export", run.path, "-o", tmp_path / "pages" / "a.html")
    assert not files_with(MARKER, tmp_path) and not files_with("jane.doe", tmp_path / "pages")
    assert files_with(files[0].name, tmp_path / "pages")


@pytest.mark.slow
def test_texts_store_no_other_column_and_no_export_has_their_encoders_folder(encoder, cpl, tmp_path):
    rows, options = reviews(45).assign(name=MARKER), BRIEF | {"label": "stars", "text_column": "review"}
    runs = [
        train(rows, tmp_path / "runs" / name, backbone=shutil.copytree(encoder, folder), **options)[0]
        for name in ("first", "second")
        for folder in [tmp_path / "jane.doe" / name]
    ]
    assert panel_notes(runs) == ["backbone first", "backbone second"]
    for kind in ("html", "csv", "tex"):
        cpl("export", tmp_path / "runs", "-o", tmp_path / "handed" / f"a.{kind}")
    cpl("export", runs[0].path, "-o", tmp_path / "handed" / "a.onnx")
    assert not files_with(MARKER, tmp_path) and not files_with("jane.doe", tmp_path / "handed")


def test_data_is_not_named_after_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", tmp_path.resolve)
    graded_table(40).to_csv(tmp_path / "data.csv", index=False)
    assert load_dataset(DataSpec(source=str(tmp_path / "data.csv"))).samples.name == "data"


def test_whole_paths_are_cut_to_what_tells_them_apart():
    assert short_paths([r"C:\Users\al\1\a.png", r"C:\Users\al\2\a.png", "b/c"]) == [
        "1/a.png",
        "2/a.png",
        "b/c",
    ]
    assert short_paths(["/home/al/a.png", "/home/al/a.png", "/"]) == ["a.png", "a.png", "/"]
