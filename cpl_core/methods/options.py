"""The options that a method or a layout declares for itself."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from cpl_core.common.errors import UserError

Value = bool | int | float | str
Built = TypeVar("Built")


class Option:
    """A class attribute that can be set, swept and tuned. On an instance it reads as its value.

    Its type is the default's. `tries` are the values that `cpl compare` tunes it over.
    """

    def __init__(
        self,
        default: Value,
        *,
        tries: Sequence[Value] = (),
        low: float | None = None,
        high: float | None = None,
    ) -> None:
        if not isinstance(default, Value):
            raise UserError(f"An option's default is a number, a text, True or False, and not {default!r}.")
        self.default, self.tries, self.low, self.high = default, tuple(tries), low, high
        self.is_builtin = False

    def __set_name__(self, owner: type, name: str) -> None:
        self.is_builtin |= owner.__module__.startswith(f"{__package__}.")

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else self.default

    def typed(self, name: str, value: object) -> Value:
        """`value`, which may be text from a command line, in this option's type."""
        kind: Any = next(kind for kind in (bool, int, float, str) if isinstance(self.default, kind))
        if kind in (int, float):
            kind = Annotated[kind, Field(ge=self.low, le=self.high, allow_inf_nan=False)]
        try:
            return TypeAdapter(kind).validate_python(str(value) if kind is str else value)
        except ValidationError as error:
            raise UserError(
                f"Option {name} = {value!r}: {error.errors()[0]['msg']}. Its default is {self.default!r}."
            ) from error


def declared_options(owner: type) -> dict[str, Option]:
    """A method's, with those of its layout."""
    layout = getattr(owner, "layout_class", None)
    own = {name: value for name in dir(owner) if isinstance(value := getattr(owner, name, None), Option)}
    return (declared_options(layout) if isinstance(layout, type) else {}) | own


def build(owner: type[Built], values: Mapping[str, object], *arguments: object, **named: object) -> Built:
    """An instance whose `__init__` can already read these values as attributes."""
    instance = owner.__new__(owner)
    declared = declared_options(owner)
    vars(instance).update({name: value for name, value in values.items() if name in declared})
    instance.__init__(*arguments, **named)  # type: ignore[misc]
    return instance
