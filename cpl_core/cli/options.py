"""The fields of the settings models as command-line options."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cpl_core.common.errors import UserError
from cpl_core.settings import STACK_HELP, DataSpec

Command = TypeVar("Command", bound=Callable[..., None])
DeviceOption = Annotated[
    str, typer.Option(help="Run on cpu, cuda, mps or a card such as cuda:1. With auto, a GPU comes first.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1, help="Start this many processes. The default is one for each GPU, or else for each core."
    ),
]
AddressOption = Annotated[
    str | None, typer.Option(help="Run on the Ray cluster at this address, or at auto.")
]
PluginOption = Annotated[
    list[str] | None,
    typer.Option(help="This file holds the run's own method or backbone. Its code is run."),
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Write this file.")]
RunArgument = Annotated[
    Path, typer.Argument(help="Name a finished run's folder, or the folder best of a comparison.")
]
MovedDataOption = Annotated[
    str | None, typer.Option(help="Say where the run's training data is now, if it has moved.")
]
READING_NEW_DATA = (
    "images",
    "image_column",
    "text_column",
    "id_column",
    "decimal",
    "encoding",
    "sheet",
    "root",
    "header",
    "missing",
    "label",
    "rater",
    "counts",
)
StackOption = Annotated[int | None, typer.Option(min=1, help=STACK_HELP)]
_COLUMN_LISTS = ("drop", "show_columns", "counts")
_REPEATABLE = (*_COLUMN_LISTS, "missing", "set", "label", "rater", "text_column")


def require_new_csv(output: Path, *sources: str | Path | None) -> None:
    if output.suffix.lower() != ".csv":
        raise UserError("This is written as CSV. Give -o a name that ends in .csv.")
    require_other_file(output, *sources)


def require_other_file(output: Path, *sources: str | Path | None) -> None:
    if output.resolve() in {Path(source).expanduser().resolve() for source in sources if source}:
        raise UserError(f"{output} is the data itself, which would be lost. Give -o another name.")


def _parameter(name: str, field: FieldInfo, is_repeatable: bool, default: object) -> inspect.Parameter:
    """Its value stays text, for the model to check."""
    is_switch = field.annotation in (bool, bool | None)
    kind = bool | None if is_switch else list[str] | None if is_repeatable else str | None
    usual = "" if is_switch or default in (None, (), "") else f" The default is {default}."
    option = typer.Option(help=f"{field.description}{usual}", show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def options_of(
    model: type[BaseModel],
    names: Iterable[str] = (),
    repeatable: Iterable[str] = (),
    defaults: Mapping[str, Any] | None = None,
) -> Callable[[Command], Command]:
    """Gives a command with **options one option for each of these fields, by default for all that are optional.

    `defaults` are the command's own, where they are not the model's.
    """

    def add(command: Command) -> Command:
        signature, fields = inspect.signature(command), model.model_fields
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        chosen = names or [name for name, field in fields.items() if not field.is_required()]
        usual = {name: field.default for name, field in fields.items()} | dict(defaults or {})
        added = [
            _parameter(name, fields[name], name in (*_REPEATABLE, *repeatable), usual[name])
            for name in chosen
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        return command

    return add


def given(model: type[BaseModel], options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in options.items() if name in model.model_fields and value is not None
    }


def data_spec(source: str, options: Mapping[str, Any]) -> DataSpec:
    from cpl_core.data.classes import split_names

    fields = given(DataSpec, options)
    if "classes" in fields:
        fields["classes"] = split_names(fields["classes"])
    for option in fields.keys() & _COLUMN_LISTS:
        fields[option] = [name for names in fields[option] for name in split_names(names)]
    if "bins" in fields and not fields["bins"].strip().isdigit():
        fields["bins"] = split_names(fields["bins"])
    return DataSpec(source=source, **fields)
