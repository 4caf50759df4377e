import ast
import re
import subprocess
import sys

import pytest

from tests.processes import ROOT

HEAVY = "{'torch', 'umap', 'numba', 'sklearn'} & set(sys.modules)"
VIEWING = """
from streamlit.testing.v1 import AppTest
app = AppTest.from_file("app/main.py", default_timeout=60).run()
for page in ("learn", "sandbox", "results", "train", "compare"):
    assert not app.switch_page(f"views/{page}.py").run().exception
"""
HELP = """
from contextlib import suppress
from cpl_core.cli import main
for words in (["--help"], ["train", "--help"], ["report", "checkpoints/demo"]):
    with suppress(SystemExit):
        main(words)
import cpl_core.studies.command
"""


@pytest.mark.parametrize("program", [VIEWING, HELP], ids=["viewing", "help, report and planning a study"])
def test_neither_torch_nor_umap_is_imported(program):
    ran = subprocess.run(
        [sys.executable, "-c", f"import sys\n{program}\nprint({HEAVY})"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.endswith("set()\n"), ran.stderr


def test_imports_run_in_one_direction():
    forbidden = dict.fromkeys(["methods", "data"], r"cpl_core\.(runs|training|exports|jobs|studies|cli)")
    forbidden |= dict.fromkeys(
        ["runs", "analysis", "projections"], r"cpl_core\.(training|exports|jobs|studies|cli)"
    )
    forbidden |= {
        "exports": r"cpl_core\.(training|jobs|studies|cli)",
        "training": r"cpl_core\.(exports|jobs|studies|cli)",
    }
    for path in (ROOT / "cpl_core").rglob("*.py"):
        pattern = r"(app|parts|player|figures|lesson|views)\b|" + forbidden.get(
            path.relative_to(ROOT).parts[1], "$"
        )
        modules = [
            node.module for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)
        ]
        assert not [module for module in modules if re.match(pattern, module)], path
