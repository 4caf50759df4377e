"""The fields of the settings models as command-line options."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel

from cpl_core.common.errors import UserError
from cpl_core.settings import STACK_HELP, DataSpec, MethodOptions

Command = TypeVar("Command", bound=Callable[..., None])
RUNNING = "Running it"
DeviceOption = Annotated[
    str, typer.Option(help="auto, cpu, cuda, mps, or a card such as cuda:1.", rich_help_panel=RUNNING)
]
PluginOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE.py", help="The file of the run's own method or backbone. Its code is run."),
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
RunArgument = Annotated[Path, typer.Argument(help="A finished run's folder, or a comparison's best.")]
MovedDataOption = Annotated[str | None, typer.Option(help="Where the run's data is now, if it has moved.")]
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
StackOption = Annotated[
    int | None, typer.Option(min=1, help=STACK_HELP, show_default="what fits", rich_help_panel=RUNNING)
]
_COLUMN_LISTS = ("drop", "show_columns", "counts")
# With --out, --method and --seed, the dozen that most people need. They lead the help.
_ESSENTIAL = (
    "label",
    "classes",
    "images",
    "image_column",
    "text_column",
    "backbone",
    "freeze",
    "epochs",
    "dim",
)


def require_new_csv(output: Path, *sources: str | Path | None) -> None:
    if output.suffix.lower() != ".csv":
        raise UserError("This is written as CSV. Give -o a name that ends in .csv.")
    require_other_file(output, *sources)


def require_other_file(output: Path, *sources: str | Path | None) -> None:
    if output.resolve() in {Path(source).expanduser().resolve() for source in sources if source}:
        raise UserError(f"{output} is the data itself, which would be lost. Give -o another name.")


def options_of(
    model: type[BaseModel], panel: str, names: Iterable[str] = (), repeatable: Iterable[str] = ()
) -> Callable[[Command], Command]:
    """Gives a command with **options one option for each field. Values stay text, for the model to check."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        chosen = names or [name for name, field in model.model_fields.items() if not field.is_required()]
        for name in sorted(chosen, key=MethodOptions.model_fields.__contains__):
            field = model.model_fields[name]
            kind = (
                bool | None
                if field.annotation in (bool, bool | None)
                else list[str] | None
                if name in (*_COLUMN_LISTS, "missing", "set", "label", "rater", "text_column", *repeatable)
                else str | None
            )
            shown = False if field.default in (None, (), "") else str(field.default)
            is_constant = name in MethodOptions.model_fields or name == "set"
            where = None if name in _ESSENTIAL else "The methods' options" if is_constant else panel
            option = typer.Option(
                help=field.description, rich_help_panel=where, show_default=shown, metavar=""
            )
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
                )
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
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
