"""The README's and the manual's examples run as they are written, and their links lead somewhere."""

import ast
import inspect
import json
import re
import shutil
import zipfile

import pandas as pd
import pytest
import typer

import cpl_core
from cpl_core import cli, find_runs, train
from cpl_core.common.locations import MEASURED
from cpl_core.runs.comparison import Comparison
from scripts import record_results
from tests.support.manual import DOCS, PAGES, README, blocks, commands
from tests.support.processes import ROOT
from tests.support.workers import working_here

REFERENCE = DOCS / "reference"
OPTIONS = {
    name: {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    for name, command in typer.main.get_command(cli.commands).commands.items()
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(tmp_path, cpl):
    """Runs a page's commands in the empty folder, and gives what each printed."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with working_here():
        yield lambda page: [cpl(*words).out for words in commands(DOCS / page)]


@pytest.mark.slow
def test_the_path_to_watching(tmp_path, follow):
    follow("watching.md")
    assert len(find_runs(tmp_path / "runs")[0]) == 3 and (tmp_path / "layouts.png").stat().st_size


@pytest.mark.slow
def test_the_paths_to_a_verdict_and_to_new_grades(tmp_path, follow):
    verdict, sweep, _ = follow("tutorial.md")
    assert "On diamonds, no layout beats" in verdict and "What helps" in sweep
    assert (tmp_path / "runs/verdict/differences.png").stat().st_size
    assert {"methods.tex", "repeat.sh"} < set(zipfile.ZipFile("paper.zip").namelist())

    assert "true grade" in follow("grading.md")[0]
    graded = pd.read_csv("graded.csv")
    assert {"prediction", "p_Fair", "calibrated_Fair", "low", "high"} < set(graded)
    assert graded["unfamiliar"].tolist() == [0] * 11 + [1]
    assert (tmp_path / "why.html").stat().st_size and len(pd.read_csv("doubtful.csv")) == 600


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
@working_here()
def test_the_python_examples(page, tmp_path):
    names = {"__name__": "manual"}
    for block in blocks(page, "python"):
        exec(block, names)
    runs, broken = find_runs(tmp_path / "runs")
    assert {run.status for run in runs} == {"finished"} and not broken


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
def test_the_reference_has_each_public_name_with_its_arguments_and_an_example(name):
    text, thing = (REFERENCE / "python.md").read_text("utf-8"), getattr(cpl_core, name)
    entry = re.search(rf"^(?:- )?`{name}\(.*?(?=^- |^$)", text, re.MULTILINE | re.DOTALL)
    if name in ("DataSpec", "Settings"):
        flags = {f"--{field}".replace("_", "-") for field in thing.model_fields.keys() - {"source"}}
        assert flags <= OPTIONS["train"]
    elif name not in ("METHODS", "UserError"):
        shown = re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", entry[0])))
        assert set(inspect.signature(thing).parameters) <= set(shown)
    examples = "".join(block for page in PAGES for block in blocks(page, "python"))
    assert f"`{name}" in text and re.search(rf"\b{name}\b", examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_that_a_page_names_exist(page):
    for name, *words in commands(page):
        assert {word.partition("=")[0] for word in words if word.startswith("-")} <= OPTIONS[name]
    if page.name != "benchmarks.md":  # Its options are those of the benchmarks.
        named = re.findall(r"`(?:cpl [^`]*?)?(--[a-z-]+)", page.read_text("utf-8"))
        assert set(named) <= {"--help"}.union(*OPTIONS.values())


def test_the_guide_shows_the_example_layout_as_it_is():
    example = (ROOT / "examples" / "zigzag.py").read_text("utf-8")
    assert example.endswith(blocks(REFERENCE / "own-methods.md", "python")[0]) and example.count("\n") < 20


@pytest.mark.slow
@working_here()
def test_the_study_file(tmp_path, cpl):
    (tmp_path / "study.toml").write_text(*blocks(REFERENCE / "studies.md", "toml"), "utf-8")
    cpl("study", "study.toml", "--out", "runs")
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


def test_the_manual_and_the_app_show_the_same_map():
    table = record_results.gains_table(Comparison(MEASURED / "map"))
    assert f"<!-- map -->\n{record_results.markdown(table)}" in record_results.DOCS.read_text("utf-8")


def test_the_figures_of_every_method_are_the_measured_ones():
    results = record_results.DOCS.read_text("utf-8")
    assert f"<!-- methods -->\n{record_results.markdown(record_results.methods_table())}" in results
    headline = re.search(r"<!-- knees headline -->\n((?:\|.*\n)+)", README.read_text("utf-8"))[1]
    assert all(row in results for row in headline.splitlines())


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_pages_that_the_code_names_and_the_code_that_the_pages_name_exist():
    code = [file for folder in ("cpl_core", "app", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in code for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    for page in PAGES:
        named |= set(re.findall(r"`((?:cpl_core|examples|studies|tests)/[\w/.]+)`", page.read_text("utf-8")))
    assert [name for name in named if not (ROOT / name).exists()] == []
