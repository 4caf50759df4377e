"""What make does with each Python, shown with stand-ins that install nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make and sh")
STAND_IN = """#!/bin/sh
case "$1 $2" in
  -c*) exec "{python}" -S -c "import sys; sys.version_info = (3, {minor}, 0); $2" ;;
  "-m venv")
    [ "$3" = --clear ] && rm -rf .venv
    mkdir -p .venv/bin && cp "$0" .venv/bin/python && touch .venv/pyvenv.cfg && exit {venv_status} ;;
  *) echo "3.{minor} ran $*" ;;
esac
"""


@pytest.fixture
def clone(tmp_path):
    for file in (ROOT / "Makefile", ROOT / "pyproject.toml", *ROOT.glob("requirements-*.txt")):
        shutil.copy(file, tmp_path)
    # In this order, so that npm has nothing to do.
    (tmp_path / "node_modules").mkdir()
    for name in ("package-lock.json", "node_modules/.package-lock.json"):
        (tmp_path / name).touch()
    return tmp_path


def stand_in(clone, minor, venv_status=0):
    file = clone / f"python3.{minor}"
    file.write_text(STAND_IN.format(python=sys.executable, minor=minor, venv_status=venv_status))
    file.chmod(0o755)
    return file


def make(goal, python):
    return subprocess.run(
        ["make", goal, f"PYTHON={python}"], cwd=python.parent, capture_output=True, text=True
    )


@pytest.mark.parametrize("goal", ["run", "test"])
def test_an_old_python_gets_a_message_and_no_environment(clone, goal):
    made = make(goal, stand_in(clone, 10))
    assert made.returncode and "needs Python 3.11 or later" in made.stderr and "is 3.10." in made.stderr
    assert not (clone / ".venv").exists()


@pytest.mark.parametrize(("goal", "work"), [("run", "scripts/start.py"), ("test", "-m pip install")])
def test_an_old_pythons_environment_is_made_again_and_a_good_one_is_kept(clone, goal, work):
    old = stand_in(clone, 9)
    subprocess.run([old, "-m", "venv", ".venv"], cwd=clone, check=True)
    for mark in ("installed-dev", "old-package"):
        (clone / ".venv" / mark).touch()
    assert f"3.11 ran {work}" in make(goal, stand_in(clone, 11)).stdout
    assert not (clone / ".venv" / "old-package").exists()
    again = make(goal, old)
    assert again.returncode == 0 and "3.11 ran" in again.stdout and "pip install" not in again.stdout


def test_an_environment_that_could_not_be_finished_is_not_left(clone):
    # Debian's Python does this without python3-venv.
    assert make("run", stand_in(clone, 11, venv_status=1)).returncode
    assert not (clone / ".venv").exists()
