"""The README's and the manual's examples run as they are written, and their links lead somewhere."""

import ast
import inspect
import json
import re
import shlex
import shutil

import pandas as pd
import pytest

import cpl_core
from cpl_core import find_runs, train
from cpl_core.common.locations import MEASURED
from cpl_core.runs.comparison import Comparison
from scripts import record_results, record_tutorial
from tests.support.manual import blocks
from tests.support.processes import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_readmes_commands(tmp_path, cpl):
    commands = [shlex.split(line) for block in blocks(README, "sh") for line in block.splitlines()]
    # `cpl app` never returns; tests/browser/test_installed.py drives it.
    printed = [cpl(*words[1:]).out for words in commands if words[0] == "cpl" and words[1] != "app"]
    assert "Hard-Linear" in printed[1]
    assert (tmp_path / "layouts.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv("predictions.csv")["prediction"].nunique() == 8


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples(page, tmp_path):
    names = {"__name__": "manual"}
    for block in blocks(page, "python"):
        exec(block, names)
    runs, broken = find_runs(tmp_path / "runs")
    assert {run.status for run in runs} == {"finished"} and not broken


@pytest.mark.slow
def test_the_tutorial(tmp_path, cpl):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    steps = record_tutorial.commands(record_tutorial.TUTORIAL)
    printed = [cpl(*words, *["--workers", 1] * (words[0] == "compare")).out for words in steps]
    assert "On diamonds, no layout beats" in printed[1] and "true grade" in printed[3]
    assert all((tmp_path / name).stat().st_size for name in ("layouts.png", "runs/verdict/differences.png"))
    assert {"prediction", "low", "high"} < set(pd.read_csv("graded.csv"))


@pytest.mark.slow
def test_the_notebook(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    shutil.copy(ROOT / "examples" / "diamonds.csv", tmp_path)
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbclient.execute(nbformat.read(ROOT / "examples" / "own_layout.ipynb", 4), cwd=str(tmp_path))
    shown, errors, checked = (cell.outputs[-1].data for cell in notebook.cells if cell.get("outputs"))
    assert "application/vnd.jupyter.widget-view+json" in shown and "No fault" in checked["text/plain"]
    assert ast.literal_eval(errors["text/plain"])["arc"] < 0.8 and not list(tmp_path.rglob("*.py"))


@pytest.mark.parametrize("name", cpl_core.__all__)
def test_the_reference_has_each_public_name_with_its_arguments(name):
    text, thing = (ROOT / "docs" / "reference.md").read_text("utf-8"), getattr(cpl_core, name)
    section = re.search(rf"^### {name}\n(.*?)(?=^##|\Z)", text, re.MULTILINE | re.DOTALL)[1]
    arguments = () if name in ("METHODS", "UserError") else inspect.signature(thing).parameters
    assert [argument for argument in arguments if f"`{argument}" not in section] == []
    assert f"cpl_core.{name}" in "".join(blocks(ROOT / "docs" / "reference.md", "python"))


def test_the_guide_shows_the_example_layout_as_it_is():
    example = (ROOT / "examples" / "zigzag.py").read_text("utf-8")
    assert (
        example.endswith(blocks(ROOT / "docs" / "own-methods.md", "python")[0]) and example.count("\n") < 20
    )


@pytest.mark.slow
def test_the_study_file(tmp_path, cpl):
    (tmp_path / "study.toml").write_text(*blocks(ROOT / "docs" / "studies.md", "toml"), "utf-8")
    cpl("study", "study.toml", "--out", "runs", "--workers", 1)
    assert len(find_runs(tmp_path / "runs")[0]) == 2 * 3 * 2


def test_recorded_results_leave_out_a_run_that_is_still_training(tmp_path, table, monkeypatch):
    for page in ("DOCS", "README"):
        monkeypatch.setattr(record_results, page, shutil.copy(getattr(record_results, page), tmp_path / page))
    done, unfinished = train(
        table, "measured/spiral", label="grade", methods=["upl-euclidean"], seeds=[0, 1], epochs=2, umap=False
    )
    progress = unfinished.path / "progress.json"
    progress.write_text(json.dumps(json.loads(progress.read_text()) | {"status": "running"}))

    record_results.main(tmp_path / "measured")
    control = re.search(r"<!-- spiral -->\n.*\n.*\n(.*)", record_results.DOCS.read_text("utf-8"))[1]
    assert control.split(" | ")[1] == f"{done.progress.measures['test']['mae']:.3f}"


def test_recording_results_names_a_folder_with_no_finished_run(tmp_path):
    (tmp_path / "wine").mkdir()
    with pytest.raises(SystemExit, match="wine has finished runs on 0 data sets"):
        record_results.main(tmp_path)


@pytest.mark.parametrize(
    "folder", [MEASURED / name for name in ("classic", "map")], ids=lambda folder: folder.name
)
def test_the_manual_and_the_app_show_the_same_figures(folder):
    for marker, table in record_results.comparison_tables(folder.name, Comparison(folder)).items():
        assert f"<!-- {marker} -->\n{record_results.markdown(table)}" in record_results.DOCS.read_text(
            "utf-8"
        )


def test_the_figures_of_every_method_are_the_measured_ones():
    results = record_results.DOCS.read_text("utf-8")
    assert f"<!-- methods -->\n{record_results.markdown(record_results.methods_table())}" in results
    headline = re.search(r"<!-- knees headline -->\n((?:\|.*\n)+)", README.read_text("utf-8"))[1]
    assert all(row in results for row in headline.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
