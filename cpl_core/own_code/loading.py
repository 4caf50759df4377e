"""A user's own classes and functions. Only what the user names is ever loaded: never what a run's folder names."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType
from typing import Any

from cpl_core.common.errors import UserError, unknown
from cpl_core.common.locations import PACKAGE, read_only
from cpl_core.own_code.digest import Version, version_of
from cpl_core.own_code.files import FILE_MODULE, file_digest, users_file
from cpl_core.own_code.reference import Reference

_REFERENCE = re.compile(r"(.+\.py):(\w+)")
# The files that users' files import, and their digests then.
_neighbours: dict[Path, str] = {}


def is_reference(text: object) -> bool:
    """Whether it is written FILE.py:name."""
    return isinstance(text, str) and bool(_REFERENCE.fullmatch(text))


def placed_reference(text: Any, folder: Path) -> Any:
    """With its file counted from `folder`. Anything else stays as it is."""
    if not is_reference(text):
        return text
    file, _, name = text.rpartition(":")
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


def require_code_allowed() -> None:
    if read_only():
        raise UserError("CPL_READ_ONLY is set, so no code of your own is run.")


def failure_in(what: str, error: Exception) -> str:
    """A message that names the user's line."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(str(PACKAGE))
        and not re.search(r"site-packages|[/\\]contextlib\.py|^<frozen", frame.filename)
    ]
    place = f" in line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
    return f"{what} failed{place}: {type(error).__name__}: {error}"


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Turns a failure in the user's code into such a message."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(failure_in(what, error)) from error


def _read_file(file: str | Path) -> bytes:
    require_code_allowed()
    if not (path := Path(file).expanduser()).is_file():
        raise UserError(f"There is no file {str(file)!r}. Check the path.")
    return path.read_bytes()


def load_file(file: str | Path) -> ModuleType:
    return _run_file(Path(file).expanduser().resolve(), _read_file(file))


@contextmanager
def _noting_neighbours() -> Iterator[None]:
    known = set(sys.modules)
    yield
    for imported in sys.modules.keys() - known:
        if file := users_file(sys.modules[imported]):
            _neighbours[file] = file_digest(file)


def _run_file(path: Path, content: bytes) -> ModuleType:
    """Once for each content, and again where a neighbour that it imported has changed: a worker must see an edit."""
    name = f"{FILE_MODULE}{hashlib.sha256(bytes(path) + content).hexdigest()[:12]}"
    if any(file_digest(file) != digest for file, digest in _neighbours.items()):
        for key, loaded in list(sys.modules.items()):
            if key.startswith(FILE_MODULE) or (key != "__main__" and users_file(loaded) in _neighbours):
                del sys.modules[key]
        _neighbours.clear()
    if name in sys.modules:
        return sys.modules[name]
    module = ModuleType(name)
    module.__file__, sys.modules[name] = str(path), module
    if str(path.parent) not in sys.path:
        # It may import its neighbours, but they hide no installed package.
        sys.path.append(str(path.parent))
    try:
        with blamed_on(f"Loading {path.name}"), _noting_neighbours():
            exec(compile(content, path, "exec"), vars(module))
    except UserError:
        del sys.modules[name]
        raise
    return module


def _named_in(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise unknown(f"class or function in {Path(str(module.__file__)).name} called", name, own)
    return getattr(module, name)


def load_reference(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    return _named_in(load_file(file), name)


def code_name(code: Any) -> str:
    """Of a class, a function, or a partial of one."""
    return getattr(getattr(code, "func", code), "__name__", type(code).__name__).strip("<>")


class CodeReference(Reference):
    """`value` is a class or a function, the text FILE.py:name, or an entry point. Nothing runs until it is asked for.

    The first `load` fixes the code and its digest. A worker then gets that very code, or refuses.
    """

    def __init__(self, name: str, value: Any = None) -> None:
        super().__init__(name, value)
        self._text: bytes | None = None
        self._version: Version | None = None
        self._loaded: Any = None

    @property
    def origin(self) -> str:
        """Where it came from, for a message."""
        if isinstance(self.value, EntryPoint):
            return self.value.value
        return self.value if isinstance(self.value, str) else code_name(self.value)

    def load(self) -> Any:
        require_code_allowed()
        if self._loaded is None:
            self._require_unedited()
            with blamed_on(f"Loading {self.origin}"):
                self._loaded = self._find()
        return self._loaded

    def _require_unedited(self) -> None:
        for file, digest in self._version.files.items() if self._version else ():
            # A cluster's node may lack a file, if the code came to it whole.
            if file_digest(file) not in ("", digest):
                raise UserError(
                    f"{file.name} was edited after this work began, so {self.name} is no longer the code "
                    "that was named. Restore the file, or start again with another --out."
                )

    def _find(self) -> Any:
        if isinstance(self.value, str):
            file, _, name = self.value.rpartition(":")
            self._text = self._text or _read_file(file)
            found = _named_in(_run_file(Path(file), self._text), name)
            with _noting_neighbours():
                self._version = self._version or _version_as_loaded(found)
            _neighbours.update(self._version.files)
            return found
        found = self.value.load() if isinstance(self.value, EntryPoint) else self.value
        self._version = self._version or version_of(found)
        return found

    @property
    def version(self) -> Version:
        if self._version is None:
            self.load()
        assert self._version is not None
        return self._version

    @property
    def digest(self) -> str:
        return self.version.digest

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}


# What a file's code changes in itself while it trains is no edit.
_version_as_loaded = lru_cache(maxsize=256)(version_of)
