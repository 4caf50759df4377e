import os
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

from tests.support.processes import ROOT, heavy_libraries

HEAVY = "{'torch', 'umap', 'numba', 'sklearn'} & set(sys.modules)"
HELP = """
from contextlib import suppress
from cpl_core.cli import main
for words in (["--help"], ["train", "--help"], ["report", "checkpoints/demo"]):
    with suppress(SystemExit):
        main(words)
import cpl_core.experiments.study.command
"""


@pytest.mark.slow
def test_help_a_report_and_planning_a_study_import_neither_torch_nor_umap():
    ran = subprocess.run(
        [sys.executable, "-c", f"import sys\n{HELP}\nprint({HEAVY})"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.endswith("set()\n"), ran.stderr


@pytest.mark.slow
def test_new_samples_are_read_before_torch_is_loaded(table):
    """Its half gigabyte would else come on top of a large file's text."""
    words = ["predict", "checkpoints/demo/diamonds/hard-linear-seed0", table, "-o", table.with_stem("out")]
    program = (
        f"import atexit, sys, cpl_core.cli\natexit.register(lambda: print({HEAVY}))\ncpl_core.cli.main()"
    )
    ran = subprocess.run([sys.executable, "-c", program, *words], cwd=ROOT, capture_output=True, text=True)
    # The table lacks that run's columns, which ends the command once it has been read.
    assert "'carat'" in ran.stderr and ran.stdout == "set()\n"


@pytest.mark.skipif(sys.platform == "darwin", reason="It does not tell what a process has loaded.")
def test_the_check_that_the_browsers_app_loads_no_torch_can_find_it():
    import torch  # noqa: F401

    assert "torch" in heavy_libraries(os.getpid())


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
