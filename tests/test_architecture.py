import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

from tests.support.processes import ROOT

HEAVY = "{'torch', 'umap', 'numba', 'sklearn'} & set(sys.modules)"
VIEWING = """
from streamlit.testing.v1 import AppTest
app = AppTest.from_file("app/main.py", default_timeout=60).run()
for page in ("learn", "playground", "results", "train"):
    assert not app.switch_page(f"views/{page}.py").run().exception
"""
HELP = """
from contextlib import suppress
from cpl_core.cli import main
for words in (["--help"], ["train", "--help"], ["report", "checkpoints/demo"]):
    with suppress(SystemExit):
        main(words)
import cpl_core.experiments.study.command
"""


@pytest.mark.slow
@pytest.mark.parametrize("program", [VIEWING, HELP], ids=["viewing", "help, report and planning a study"])
def test_neither_torch_nor_umap_is_imported(program):
    ran = subprocess.run(
        [sys.executable, "-c", f"import sys\n{program}\nprint({HEAVY})"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.endswith("set()\n"), ran.stderr


def imports():
    """By module, what it imports: at its top, inside a function or for type checking."""
    graph = grimp.build_graph("cpl_core", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_import_leads_in_a_circle():
    TopologicalSorter(graph := imports()).prepare()
    graph["cpl_core.common.errors"].add("cpl_core.training.loop")
    with pytest.raises(CycleError):
        TopologicalSorter(graph).prepare()
