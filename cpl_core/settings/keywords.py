"""Python's functions take the fields of the models as keywords. A misspelt one is refused by name."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from inspect import signature

from pydantic import BaseModel

from cpl_core.common.errors import UserError


def require_known(
    function: Callable[..., object],
    keywords: Iterable[str],
    *models: type[BaseModel],
    own: Iterable[str] = (),
) -> None:
    """`function` takes the fields of these models, and the `own` options of the methods that it was given."""
    known = {*own, *(name for model in models for name in model.model_fields)}
    if (name := next((name for name in keywords if name not in known), None)) is None:
        return
    close = get_close_matches(name, [*signature(function).parameters, *known], n=1)
    hint = (
        f"Did you mean {close[0]!r}?" if close else f"help(cpl_core.{function.__name__}) says what it takes."
    )
    raise UserError(f"{function.__name__}() has no option {name!r}. {hint}")
