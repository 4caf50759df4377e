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


def packages_around(module):
    return {module.rsplit(".", depth)[0] for depth in range(1, module.count(".") + 1)}


def imports():
    """By module, what it imports: at its top, inside a function or for type checking.

    An import also runs the packages around its target, unless the module itself lies in them.
    """
    graph = grimp.build_graph("cpl_core", cache_dir=None)
    found = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    return {
        module: named | (set().union(*map(packages_around, named)) - {module, *packages_around(module)})
        for module, named in found.items()
    }


def test_no_import_leads_in_a_circle():
    TopologicalSorter(graph := imports()).prepare()
    graph["cpl_core.common.errors"].add("cpl_core.training.loop")
    with pytest.raises(CycleError):
        TopologicalSorter(graph).prepare()
