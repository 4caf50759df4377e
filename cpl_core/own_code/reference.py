"""A class, a function or data in memory, where a request otherwise has a name or a path."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import (
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)


class Reference:
    """A name, a digest and the thing itself. Two are equal by name and digest, and what is stored gets the name."""

    def __init__(self, name: str, value: Any = None) -> None:
        self.name, self.value = str(name), value

    @cached_property
    def digest(self) -> str:
        import joblib

        return joblib.hash(self.value)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Reference) and self.name == other.name and self.digest == other.digest
        )

    def __hash__(self) -> int:
        return hash((self.name, self.digest))


def _keep(value: object, as_text: ValidatorFunctionWrapHandler) -> str | Reference:
    return value if isinstance(value, Reference) else as_text(value)


def _dump(value: str | Reference, info: SerializationInfo) -> Any:
    return str(value) if info.mode_is_json() else value


# A field that takes text, and leaves a reference as it is.
Name = Annotated[
    str | Reference,
    GetPydanticSchema(lambda _, handler: handler(str)),
    WrapValidator(_keep),
    PlainSerializer(_dump),
]
