import subprocess
import sys

import pytest

from tests.support.processes import ROOT

HEAVY = "{'torch', 'umap', 'numba', 'sklearn'} & set(sys.modules)"
VIEWING = """
from streamlit.testing.v1 import AppTest
app = AppTest.from_file("app/main.py", default_timeout=60).run()
for page in ("learn", "playground", "results", "train", "compare"):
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


@pytest.mark.slow
def test_no_module_depends_on_what_was_imported_before_it():
    program = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [key for key in sys.modules if key.startswith("cpl_core")]:
        del sys.modules[loaded]
    importlib.import_module(name)
"""
    files = (
        file for folder in ("backbones", "runs", "training") for file in ROOT.glob(f"cpl_core/{folder}/*.py")
    )
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files]
    subprocess.run([sys.executable, "-c", program, *modules], cwd=ROOT, check=True)
