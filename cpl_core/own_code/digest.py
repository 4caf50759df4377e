"""Telling one version of a user's code from another.

The digest is the hash of the code's pickle. A library's functions and classes are pickled by their names, and the
user's by their bytecode and the values that it names.

The source text would not do: `lambda n: Linear(n, width)` has one text for every width, and a notebook has no file.
"""

import dis
import hashlib
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from cpl_core.common.errors import UserError
from cpl_core.own_code.files import FILE_MODULE, file_digest, users_file

# Earlier releases made their digests in other ways, and without this beginning.
DIGEST_MARK = "p-"
Definition = FunctionType | type | ModuleType


class Version(NamedTuple):
    digest: str
    # The attributes and texts that the code spells out.
    names: set[str]
    # The digest of each file that a worker would import to run it.
    files: dict[Path, str]


def version_of(code: Any) -> Version:
    digest = hashlib.sha256()
    package = str(getattr(getattr(code, "func", code), "__module__", "")).partition(".")[0]
    pickler = _Pickler(SimpleNamespace(write=digest.update), package)
    try:
        pickler.dump(code)
        # Each may bring more of them to the end of the list.
        for definition in pickler.definitions:
            pickler.dump([definition.__name__.partition(FILE_MODULE)[0], *pickler.parts(definition)])
    except RecursionError:
        raise UserError(
            "Your code uses a value that is nested too deeply to check for changes. Build it inside your function."
        ) from None
    return Version(DIGEST_MARK + digest.hexdigest()[:16], pickler.names, pickler.files)


class _Pickler(pickle.Pickler):
    """Writes the same bytes in every process, with no address, path or line number. Nothing reads them back."""

    def __init__(self, file: Any, package: str) -> None:
        super().__init__(file, protocol=4)
        # The code's own package is the user's, even where it is installed.
        self._package = None if package in ("torch", "cpl_core") else package
        self._places: dict[int, int] = {}
        self.definitions, self.names, self.files = list[Definition](), set[str](), dict[Path, str]()

    def persistent_id(self, thing: Any) -> Any:
        """What stands in for a thing whose pickle would depend on the process."""
        if isinstance(thing, Definition):
            if self._places.setdefault(id(thing), len(self.definitions)) == len(self.definitions):
                self.definitions.append(thing)
            return self._places[id(thing)]
        # Copies, since pickle tells whether two equal values are one object.
        if type(thing) is str:
            return bytearray(thing, "utf-8", "surrogatepass")
        if type(thing) in (tuple, set, frozenset):
            return [type(thing), *(thing if type(thing) is tuple else sorted(thing, key=repr))]
        return None

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            return tuple, (thing.co_code, thing.co_names, thing.co_consts)
        if isinstance(thing, property):
            return tuple, (thing.fget, thing.fset)
        # These two can show a function's `__wrapped__`, which lacks what they bind to it.
        if isinstance(thing, MethodType):
            return tuple, (thing.__func__, thing.__self__)
        if isinstance(thing, partial):
            return tuple, (thing.func, thing.args, thing.keywords)
        if type(thing) is bytearray:
            return NotImplemented
        with suppress(Exception):
            if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
                values = thing.detach().cpu().to_dense().contiguous().flatten().view(torch.uint8).numpy()
                return tuple, (thing.dtype, thing.shape, thing.requires_grad, values)
            if hasattr(thing, "__wrapped__"):
                return tuple, (thing.__wrapped__,)
            if isinstance(reduced := thing.__reduce_ex__(4), tuple):
                return reduced
        # Such as a built-in function, a lock or an open file.
        text = re.sub(rf" at 0x\w+|{FILE_MODULE}\w+", "", repr(thing))
        return tuple, (type(thing), text), [getattr(thing, "__dict__", None)]

    def parts(self, definition: Definition) -> list[Any]:
        """What counts beside its name."""
        if isinstance(definition, FunctionType):
            return self._function_parts(definition)
        module = definition.__module__ if isinstance(definition, type) else definition.__name__
        if not self._is_users(module):
            return [module.partition(".")[0]]
        attributes = {
            name: value
            for name, value in sorted(vars(definition).items())
            if not name.startswith("__") or isinstance(value, FunctionType)
        }
        return [getattr(definition, "__bases__", ()), attributes]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        closed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                closed.append(cell.cell_contents)
        # By its globals, since a library's decorator borrows the module of what it wraps.
        if not self._is_users(module := str(function.__globals__.get("__name__"))):
            return [module.partition(".")[0], closed]
        code, doc = function.__code__, function.__doc__
        constants = [None if isinstance(value, str) and value == doc else value for value in code.co_consts]
        defaults = function.__defaults__, function.__kwdefaults__
        named = list(self._named_in(code, function.__globals__))
        return [code.co_code, code.co_names, constants, defaults, closed, named, vars(function)]

    def _named_in(self, code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
        """The globals that it reads and the modules that it imports, with those of its inner functions."""
        self.names.update(code.co_names, (value for value in code.co_consts if isinstance(value, str)))
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield scope.get(step.argval)
            elif step.opname == "IMPORT_NAME":
                # One that cannot be imported does not run either.
                with suppress(Exception):
                    yield __import__(
                        step.argval, scope, None, steps[place - 1].argval, steps[place - 2].argval
                    )
            elif isinstance(step.argval, CodeType):
                yield from self._named_in(step.argval, scope)

    def _is_users(self, module: str) -> bool:
        """Its file is noted if so."""
        if module == "__main__" or module.startswith(FILE_MODULE):
            return True
        if (file := users_file(sys.modules.get(module))) and file not in self.files:
            self.files[file] = file_digest(file)
        return bool(file) or module.partition(".")[0] == self._package
