"""The digest that release 1.1 stored. It misses some changes, and only tells that release's runs again."""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from cpl_core.own_code.contents import global_names


def bytecode_digest(code: Any) -> str:
    """Changes with a class or function, and with what it uses of its own file. Comments and layout do not count."""
    home = getattr(getattr(code, "func", code), "__module__", "")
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
    return [owner.__bases__, sorted(item for item in vars(owner).items() if _is_behaviour(*item))]


def _is_behaviour(name: str, value: object) -> bool:
    return not name.startswith("__") or isinstance(value, FunctionType)


def _function_parts(function: FunctionType) -> list[Any]:
    code, doc = function.__code__, function.__doc__
    used = [function.__globals__.get(name) for name in sorted(global_names(code))]
    closed = [cell.cell_contents for cell in function.__closure__ or ()]
    constants = [value for value in code.co_consts if doc is None or value != doc]
    return [code.co_code, code.co_names, constants, function.__defaults__, used, closed]
