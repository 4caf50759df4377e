"""Where the data is, and how to read it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cpl_core.common.limits import MAX_CLASSES, MAX_FOLDS
from cpl_core.own_code.reference import Name, Reference
from cpl_core.settings.strict import Strict

DEFAULT_FOLDS = 5
PATH_FIELDS = ("source", "images", "root", "test", "test_images")


def _each(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) and names else names or ()


class DataSpec(Strict):
    """Where the data is and how to read it."""

    source: Name = Field(description="A built-in name, a table, an .npz or a folder of images.")
    label: str | tuple[str, ...] | None = Field(
        None, description="The column that holds the grade. With a column for each rater, name each of them."
    )
    rater: str | tuple[str, ...] | None = Field(
        None,
        description="The column that says who gave the grade, in a table with a row for each rating. "
        "With several label columns, name one for each.",
    )
    counts: tuple[str, ...] = Field(
        (), description="A column for each grade, lowest first, that says how many raters gave it: a,b,c."
    )
    classes: tuple[str, ...] | None = Field(None, description="The classes from lowest to highest: a,b,c.")
    bins: Annotated[int, Field(ge=2, le=MAX_CLASSES)] | tuple[float, ...] | None = Field(
        None, description="Cut a continuous target into N equally filled classes, or at these edges: 10,20.5."
    )
    group: str | None = Field(
        None, description="Rows that agree in this column stay on one side of the split."
    )
    split_column: str | None = Field(None, description="A column that says train, val or test.")
    id_column: str | None = Field(None, description="A column that names each sample. It is no input.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out: a,b. They are stored nowhere.")
    show_columns: tuple[str, ...] = Field(
        (), description="Columns that are no inputs, but are kept with the run to colour and group by: a,b."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, if the table leaves it open."
    )
    encoding: str | None = Field(None, description="The table's encoding, such as cp1250.")
    sheet: str | None = Field(None, description="The sheet of an .xlsx file.")
    images: str | None = Field(None, description="The folder of the images that the table names.")
    image_column: str | None = Field(
        None, description="The column of image names, with or without extension."
    )
    text_column: str | tuple[str, ...] | None = Field(
        None,
        description="A column of sentences. Several are read as one text.",
    )
    with_columns: bool = Field(
        False,
        description="The table's other columns are inputs too, beside its text or images. "
        "In a plain table it keeps those that look like ratings.",
    )
    header: bool | None = Field(
        None, description="Whether the table has a header. Without one, the columns are named 1, 2, 3, …"
    )
    missing: tuple[str, ...] = Field(
        (), description='A value that means "no answer": COLUMN=VALUE, or VALUE alone for the grade.'
    )
    test: Name | None = Field(None, description="A second file or folder, which is the test set.")
    test_images: str | None = Field(None, description="The folder of the images that the test file names.")
    label_pattern: str | None = Field(
        None, description=r"Its first group, in an image's file name, is the grade: ^(\d+)_"
    )
    weight_column: str | None = Field(
        None, description="A column that says how much each row counts in the loss."
    )
    root: str | None = Field(None, description="The folder that holds a published data set.")
    folds: int | None = Field(
        None,
        ge=2,
        le=MAX_FOLDS,
        description="Deal the samples into this many folds, each of which tests in turn.",
    )
    fold: int | None = Field(
        None, ge=0, description="Only this fold, from 0, is the test set. Without --folds there are five."
    )
    category: str | None = Field(None, description="Which category of Image Aesthetics.")
    n_classes: int | None = Field(None, ge=2, le=MAX_CLASSES, description="Classes in the generated spiral.")
    noise: float | None = Field(None, ge=0, le=5, description="Noise in the generated spiral.")
    n_raters: int | None = Field(
        None, ge=2, le=50, description="Simulated raters who grade the generated spiral."
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _several(cls, values: object) -> object:
        return (values,) if isinstance(values, str | int | float) else values

    @field_validator("text_column", "label", "rater")
    @classmethod
    def _one_as_itself(cls, names: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        return next(iter(names), None) if isinstance(names, tuple) and len(names) < 2 else names

    @property
    def text_columns(self) -> tuple[str, ...]:
        return _each(self.text_column)

    @property
    def labels(self) -> tuple[str, ...]:
        return _each(self.label)

    @property
    def raters(self) -> tuple[str, ...]:
        return _each(self.rater)

    @model_validator(mode="after")
    def _one_shape_of_ratings(self) -> Self:
        if self.counts and (self.labels or self.raters or self.bins is not None):
            raise ValueError(
                "With --counts each column is a grade, so --label, --rater and --bins do not apply."
            )
        if len(self.counts) == 1:
            raise ValueError("--counts needs a column for each grade, lowest first: a,b,c.")
        if self.raters and len(self.raters) != max(1, len(self.labels)):
            raise ValueError(
                "Each --label needs its own --rater. With a column for each rater, leave out --rater."
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _five_folds(cls, fields: object) -> object:
        # Adience comes with five folds of its own.
        if isinstance(fields, dict) and fields.get("fold") is not None and fields.get("source") != "adience":
            return fields | {"folds": DEFAULT_FOLDS if fields.get("folds") is None else fields["folds"]}
        return fields

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        if self.fold is not None and self.fold >= (count := self.folds or DEFAULT_FOLDS):
            raise ValueError(f"--fold counts from 0, so with {count} folds the last is {count - 1}.")
        return self

    @property
    def held(self) -> Any:
        """The data itself, if Python handed it over. None for a path or a built-in name."""
        return self.source.value if isinstance(self.source, Reference) else None

    @property
    def held_test(self) -> Any:
        """The same for `test`."""
        return self.test.value if isinstance(self.test, Reference) else None

    @property
    def in_memory(self) -> bool:
        return self.held is not None

    def each_fold(self) -> dict[str, Self]:
        """By sub-folder: one spec a fold where --folds comes without --fold, and else this one."""
        if self.folds is None or self.fold is not None:
            return {"": self}
        return {f"fold={fold}": self.model_copy(update={"fold": fold}) for fold in range(self.folds)}

    def placed_in(self, folder: Path, is_builtin: bool) -> Self:
        """With its relative paths counted from `folder`."""
        names = [
            name
            for name in PATH_FIELDS
            if isinstance(path := getattr(self, name), str) and path and not (is_builtin and name == "source")
        ]
        return self.model_copy(
            update={name: str((folder / Path(getattr(self, name)).expanduser()).resolve()) for name in names}
        )
