"""A digest of all that a class or function can reach: the user's code in any file, and every value that it reads.

It errs towards "changed". Comments, layout and what it never uses do not count, and a library counts by name.
"""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cpl_core.common.locations import PACKAGE

# How the name of a module begins that was run from FILE.py.
FILE_MODULE = "cpl_own_"
_LIBRARIES = (PACKAGE, Path(sysconfig.get_path("stdlib")))
_BOOKKEEPING = ("_abc_impl",)


@dataclass(frozen=True)
class Contents:
    digest: str
    # The attributes and texts that the code spells out.
    names: frozenset[str]
    # The digest of each file that a worker would import to run it.
    files: dict[Path, str]

    def edited_files(self) -> list[Path]:
        """A cluster's node may lack a file, if the code came to it whole."""
        return [file for file, digest in self.files.items() if file_digest(file) not in ("", digest)]


def file_digest(file: Path) -> str:
    """Empty for a file that is gone."""
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _is_users(file: Path) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.is_file() and not is_installed and not any(map(file.is_relative_to, _LIBRARIES))


def users_file(module: ModuleType | None) -> Path | None:
    """None for a library's module."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and _is_users(Path(file)) else None


def contents_of(code: Any) -> Contents:
    walk = _Walk(str(getattr(getattr(code, "func", code), "__module__", "")))
    digest = hashlib.sha256()
    for word in walk.words(code):
        digest.update(word + b"\0")
    files = {file: file_digest(file) for file in walk.files}
    return Contents(digest.hexdigest()[:16], frozenset(walk.names), files)


class _Walk:
    """Like pickling by value, but the same in every process: no address, path or line number enters it."""

    def __init__(self, home: str) -> None:
        self._package, self.names, self.files = home.partition(".")[0], set[str](), set[Path]()

    def words(self, code: Any) -> Iterator[bytes]:
        # What has been met is held, so that its id goes to nothing else.
        waiting, met = [code], dict[int, tuple[int, Any]]()
        while waiting:
            thing = waiting.pop()
            if thing is None or type(thing) in (bool, int, float, complex, str):
                yield ascii(thing).encode()
            elif type(thing) is bytes:
                yield thing
            elif id(thing) in met:
                yield b"again %d" % met[id(thing)][0]
            else:
                if not isinstance(thing, tuple | frozenset | CodeType):
                    met[id(thing)] = len(met), thing
                parts = self._parts(thing)
                yield f"{type(thing).__name__} {len(parts)}".encode()
                waiting += parts

    def _owns(self, module: str | None) -> bool:
        """Whether the module is the user's. Its file is noted if so."""
        name = str(module)
        if name == "__main__" or name.startswith(FILE_MODULE):
            return True
        if file := users_file(sys.modules.get(name)):
            self.files.add(file)
        return bool(file) or name.partition(".")[0] == self._package not in (
            "torch",
            __name__.partition(".")[0],
        )

    def _parts(self, thing: Any) -> list[Any]:
        if type(thing) in (tuple, list):
            return list(thing)
        if type(thing) is dict:
            return list(thing.items())
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=repr)
        if isinstance(thing, ModuleType):
            return [_attributes(thing)] if self._owns(thing.__name__) else [thing.__name__]
        if isinstance(thing, type):
            is_own = self._owns(thing.__module__)
            return [thing.__name__, *([thing.__bases__, _attributes(thing)] if is_own else ())]
        if isinstance(thing, FunctionType):
            return self._function_parts(thing)
        if isinstance(thing, CodeType):
            return self._code_parts(thing)
        if isinstance(thing, MethodType):
            return [thing.__func__, thing.__self__]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, partial):
            return [thing.func, thing.args, thing.keywords]
        return _state(thing)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        closed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                closed.append(cell.cell_contents)
        # By its globals, since a library's decorator borrows the module of what it wraps.
        if not self._owns(function.__globals__.get("__name__")):
            return [function.__name__, closed]
        code = function.__code__
        used = [function.__globals__.get(name) for name in sorted(global_names(code))]
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [*self._code_parts(code, function.__doc__), defaults, used, closed, vars(function)]

    def _code_parts(self, code: CodeType, doc: str | None = None) -> list[Any]:
        constants = [None if isinstance(value, str) and value == doc else value for value in code.co_consts]
        self.names.update(code.co_names, (value for value in constants if isinstance(value, str)))
        imported = [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]
        return [code.co_code, code.co_names, constants, [self._source(name) for name in imported]]

    def _source(self, module: str) -> str:
        """Of a module that is imported only inside a function, and so perhaps not yet."""
        with suppress(ImportError, ValueError):
            spec = find_spec(module.partition(".")[0])
            if spec and spec.origin and _is_users(file := Path(spec.origin)):
                files = sorted(file.parent.rglob("*.py")) if spec.submodule_search_locations else [file]
                self.files.update(files)
                return "".join(map(file_digest, files))
        return ""


def _attributes(owner: type | ModuleType) -> list[tuple[str, Any]]:
    return sorted(
        (name, value)
        for name, value in vars(owner).items()
        if name not in _BOOKKEEPING and (not name.startswith("__") or isinstance(value, FunctionType))
    )


def _state(thing: Any) -> list[Any]:
    """What pickle would store of any other object. One that has no such state counts by its class and attributes."""
    with suppress(Exception):
        if hasattr(thing, "detach"):
            thing = thing.detach().cpu().double().numpy()
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            return [thing.shape, thing.dtype.str, thing.tobytes()]
        if hasattr(thing, "__wrapped__"):
            return [thing.__wrapped__]
        reduced = thing.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return [type(thing), dict(getattr(thing, "__dict__", {}))]


def global_names(code: CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*(global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
