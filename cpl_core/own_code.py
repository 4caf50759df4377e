"""A user's own classes and functions. Only what the user names is ever loaded: never what a run's folder names."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from cpl_core.errors import UserError, unknown
from cpl_core.locations import PACKAGE, read_only

_REFERENCE = re.compile(r"(.+\.py):(\w+)")


def is_reference(text: object) -> bool:
    """Whether it is written FILE.py:name."""
    return isinstance(text, str) and bool(_REFERENCE.fullmatch(text))


def placed_reference(text: str, folder: Path) -> str:
    """With its file counted from `folder`. Any other text stays as it is."""
    if not is_reference(text):
        return text
    file, _, name = text.rpartition(":")
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


def require_code_allowed() -> None:
    if read_only():
        raise UserError("CPL_READ_ONLY is set, so no code of your own is run.")


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Turns a failure in the user's code into a message that names their line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.startswith(str(PACKAGE))
            and not re.search(r"site-packages|[/\\]contextlib\.py|^<frozen", frame.filename)
        ]
        place = f" in line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
        raise UserError(f"{what} failed{place}: {type(error).__name__}: {error}") from error


def load_file(file: str | Path) -> ModuleType:
    require_code_allowed()
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"There is no file {str(file)!r}. Check the path.")
    return _run_file(path, path.read_bytes())


# By its content, so that a worker or a notebook sees an edit.
@lru_cache(maxsize=32)
def _run_file(path: Path, content: bytes) -> ModuleType:
    module = ModuleType(f"cpl_own_{hashlib.sha256(bytes(path) + content).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if str(path.parent) not in sys.path:
        # It may import its neighbours, but they hide no installed package.
        sys.path.append(str(path.parent))
    with blamed_on(f"Loading {path.name}"):
        exec(compile(content, path, "exec"), vars(module))
    return module


def load_reference(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    module = load_file(file)
    if not hasattr(module, name):
        own = [key for key, one in vars(module).items() if getattr(one, "__module__", "") == module.__name__]
        raise unknown(f"class or function in {Path(file).name} called", name, own)
    return getattr(module, name)


def code_name(code: Any) -> str:
    """Of a class, a function, or a partial of one."""
    return getattr(getattr(code, "func", code), "__name__", type(code).__name__).strip("<>")


def code_digest(code: Any) -> str:
    """Changes with a class or function, and with what it uses of its own file. Comments and layout do not count."""
    home = getattr(code, "func", code).__module__
    return hashlib.sha256("\0".join(_words(code, home, set())).encode()).hexdigest()[:16]


def _words(thing: Any, home: str, seen: set[int]) -> Iterator[str]:
    parts: list[Any] = []
    if thing is None or isinstance(thing, bool | int | float | str | bytes):
        yield repr(thing)
    elif isinstance(thing, tuple | list):
        parts = list(thing)
    elif isinstance(thing, dict):
        parts = list(thing.items())
    elif isinstance(thing, set | frozenset):
        parts = sorted(map(repr, thing))
    elif isinstance(thing, partial):
        parts = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, staticmethod | classmethod | property):
        parts = [thing.fget if isinstance(thing, property) else thing.__func__]
    elif isinstance(thing, CodeType):
        parts = [thing.co_code, thing.co_names, thing.co_consts]
    elif isinstance(thing, type | FunctionType):
        yield thing.__name__
        if thing.__module__ == home and id(thing) not in seen:
            seen.add(id(thing))
            parts = _class_parts(thing) if isinstance(thing, type) else _function_parts(thing)
    elif hasattr(thing, "tolist") and not isinstance(thing, ModuleType):
        parts = [thing.tolist()]
    for part in parts:
        yield from _words(part, home, seen)


def _class_parts(owner: type) -> list[Any]:
    return [owner.__bases__, sorted(one for one in vars(owner).items() if _is_behaviour(*one))]


def _is_behaviour(name: str, value: object) -> bool:
    return not name.startswith("__") or isinstance(value, FunctionType)


def _function_parts(function: FunctionType) -> list[Any]:
    code, doc = function.__code__, function.__doc__
    used = [function.__globals__.get(name) for name in sorted(_global_names(code))]
    closed = [cell.cell_contents for cell in function.__closure__ or ()]
    constants = [one for one in code.co_consts if doc is None or one != doc]
    return [code.co_code, code.co_names, constants, function.__defaults__, used, closed]


def _global_names(code: CodeType) -> set[str]:
    import dis

    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
