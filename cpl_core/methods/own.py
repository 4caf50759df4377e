"""A user's own method: from a file, from Python or from an installed package. torch loads only with its class."""

from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from cpl_core.common.errors import UserError
from cpl_core.own_code.loading import (
    CodeReference,
    is_reference,
    placed_reference,
)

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


def as_own(asked: object) -> OwnMethod | None:
    """None for a name that is not a user's. Nothing is loaded."""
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
    return installed_methods().get(asked)
