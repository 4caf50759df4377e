"""A user's own method: from a file, from Python or from an installed package. torch loads only with its class."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from cpl_core.common.errors import UserError, unknown
from cpl_core.methods.catalog import CONSTANT, LATER_NAMES, METHODS, OTHER_TITLES, PROXY_METHODS
from cpl_core.own_code.loading import CodeReference, is_reference, placed_reference
from cpl_core.own_code.reference import Reference

ENTRY_POINTS = "cpl_explorer.methods"


class OwnMethod(CodeReference):
    def load(self) -> type:
        """A subclass of `Layout` or of `Method`."""
        from cpl_core.methods.base import Method
        from cpl_core.methods.layouts import Layout

        found = super().load()
        if not (isinstance(found, type) and issubclass(found, Layout | Method)):
            raise UserError(f"{self.origin} must be a subclass of cpl_core.Layout or of cpl_core.Method.")
        allowed = ("euclidean", "cosine", *([None] if issubclass(found, Method) else []))
        if found.similarity not in allowed:
            raise UserError(
                f'{found.__name__}.similarity is {found.similarity!r}. Use "euclidean" or "cosine".'
            )
        return found


@cache
def installed_methods() -> dict[str, OwnMethod]:
    return {point.name: OwnMethod(point.name, point) for point in entry_points(group=ENTRY_POINTS)}


def own_method(asked: object) -> OwnMethod | None:
    """None for a built-in one. Nothing is loaded."""
    if isinstance(asked, str) and asked in METHODS:
        return installed_methods().get(asked) if asked in LATER_NAMES else None
    own = _as_own(asked)
    if own.name in {*METHODS, *OTHER_TITLES, "all"} - {CONSTANT, *LATER_NAMES}:
        raise UserError(f"{own.origin} would be called {own.name!r}, which is taken. Rename the class.")
    return own


def _as_own(asked: object) -> OwnMethod:
    if isinstance(asked, OwnMethod):
        return asked
    if isinstance(asked, type):
        return OwnMethod(asked.__name__.lower(), asked)
    if not isinstance(asked, str):
        name = getattr(asked, "__name__", type(asked).__name__)
        raise UserError(f"A method is a name or a class. Pass the class itself, and not a {name}().")
    if is_reference(asked):
        return OwnMethod(asked.rpartition(":")[2].lower(), placed_reference(asked, Path.cwd()))
    if asked.endswith(".py"):
        raise UserError(f"Name the class too, as in {asked}:MyLayout.")
    if asked not in installed_methods():
        raise unknown("method", asked, [*METHODS, *installed_methods(), "FILE.py:Class"])
    return installed_methods()[asked]


def method_names(asked: Iterable[str | type | Reference]) -> list[str | Reference]:
    """The methods that a request means: the proxy variants for none, every built-in one for "all".

    A built-in one is its name, and a user's own a reference. Nothing is loaded.
    """
    found: dict[str, str | Reference] = {}
    for each in [name for word in asked or PROXY_METHODS for name in (METHODS if word == "all" else [word])]:
        method = own_method(each) or str(each)
        if getattr(found.setdefault(str(method), method), "value", None) != getattr(method, "value", None):
            raise UserError(f"Two different methods would be called {str(method)!r}. Rename one class.")
    return list(found.values())
