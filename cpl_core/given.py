"""A class, a function or data in memory, where a request has room only for a name."""

from typing import Annotated, Any, Self

from pydantic import PlainSerializer, SerializationInfo, ValidatorFunctionWrapHandler, WrapValidator


class Given(str):
    """A name that carries what it stands for, also to a worker. Whatever is stored gets the name alone."""

    value: Any

    def __new__(cls, name: str, value: Any = None) -> Self:
        given = super().__new__(cls, name)
        given.value = value
        return given


def _keep(name: object, as_text: ValidatorFunctionWrapHandler) -> str:
    return name if isinstance(name, Given) else as_text(name)


def _dump(name: str, info: SerializationInfo) -> Any:
    return str(name) if info.mode_is_json() else name


# A text field that leaves a `Given` as it is.
Name = Annotated[str, WrapValidator(_keep), PlainSerializer(_dump)]
