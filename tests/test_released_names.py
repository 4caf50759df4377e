"""A program written against a release keeps working: each of its names is still at its old path."""

import inspect
import pickle
import subprocess
import sys
from importlib import import_module

import pytest

from cpl_core.moved import MOVED, RENAMED_ARGUMENTS
from tests.processes import ROOT

LINES = (ROOT / "tests" / "fixtures" / "released-names.txt").read_text("utf-8").splitlines()[1:]


def test_every_released_name_imports_and_takes_its_arguments():
    lost = []
    for module, *names in map(str.split, LINES):
        found = import_module(f"cpl_core.{module}")
        for name, _, arguments in (entry.rstrip(")").partition("(") for entry in names):
            if not hasattr(found, name):
                lost.append(f"{module}.{name}")
            elif arguments:
                function = getattr(found, name)
                taken = {
                    *inspect.signature(function).parameters,
                    *RENAMED_ARGUMENTS.get(function.__name__, ()),
                }
                lost += [f"{module}.{name}({word})" for word in arguments.split(",") if word not in taken]
    assert not " ".join(lost)


def test_an_old_path_is_the_very_module_that_took_its_place():
    from cpl_core.studies import command as old

    from cpl_core.experiments.study import command as new

    assert old is new and new.__name__ == "cpl_core.experiments.study.command"
    assert (
        pickle.loads(b"ccpl_core.training.backbones\nNetwork\n.").__module__ == "cpl_core.backbones.network"
    )


def test_a_renamed_argument_is_taken_by_its_old_name():
    from cpl_core.studies.comparison.tasks import take_task

    assert take_task(brief=None, entries=[], device="cpu") == []


def test_what_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("cpl_core.studies.nothing")
    assert not hasattr(import_module("cpl_core.room"), "nothing")


@pytest.mark.slow
def test_no_module_depends_on_what_was_imported_before_it():
    program = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [key for key in sys.modules if key.startswith("cpl_core.") and key != "cpl_core.moved"]:
        vars(sys.modules["cpl_core"]).pop(loaded.split(".")[1], None)
        del sys.modules[loaded]
    importlib.import_module(f"cpl_core.{name}")
"""
    modules = dict.fromkeys([*MOVED, *(home for homes in MOVED.values() for home in homes)])
    subprocess.run([sys.executable, "-c", program, *modules], cwd=ROOT, check=True)
