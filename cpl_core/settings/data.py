"""Where the data is, and how to read it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cpl_core.common.limits import MAX_CLASSES, MAX_FOLDS
from cpl_core.own_code.reference import Name, Reference
from cpl_core.settings.strict import Described

DEFAULT_FOLDS = 5
PATH_FIELDS = ("source", "images", "root", "test", "test_images")


def _each(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) and names else names or ()


class DataSpec(Described):
    """Where the data is and how to read it."""

    source: Name
    """The data is a built-in name, a table, an .npz file or a folder of images."""
    label: str | tuple[str, ...] | None = None
    """This column holds the grade. Where each rater has a column, name every one of them."""
    rater: str | tuple[str, ...] | None = None
    """In a table with a row for each rating, this column says who gave it. With several label columns, name one for
    each."""
    counts: tuple[str, ...] = ()
    """These columns count how many raters gave each grade. List them lowest first, as a,b,c."""
    classes: tuple[str, ...] | None = None
    """List the grades from lowest to highest, as poor,fair,good. Numbers need no list."""
    bins: Annotated[int, Field(ge=2, le=MAX_CLASSES)] | tuple[float, ...] | None = None
    """Cut a continuous target into this many equally filled classes, or at edges such as 10,20.5."""
    group: str | None = None
    """Rows that share a value in this column, such as a patient, stay on one side of the split."""
    split_column: str | None = None
    """This column gives your own split, by saying train, val or test in each row."""
    id_column: str | None = None
    """This column names each sample. It is not an input."""
    drop: tuple[str, ...] = ()
    """Leave out these columns, listed as a,b. They are stored nowhere."""
    show_columns: tuple[str, ...] = ()
    """Keep these columns, listed as a,b, with the run to colour and group by. They are not inputs."""
    decimal: Literal[".", ","] | None = None
    """Give the decimal mark, as . or , if the table leaves it open."""
    encoding: str | None = None
    """Read the table in this encoding, such as cp1250, if the detected one is wrong."""
    sheet: str | None = None
    """Read this sheet of an .xlsx file."""
    images: str | None = None
    """This folder holds the images that the table names."""
    image_column: str | None = None
    """This column holds the images' file names, with or without their extension."""
    text_column: str | tuple[str, ...] | None = None
    """This column holds the text to grade. Several columns are read as one text."""
    with_columns: bool = False
    """Take the table's other columns as inputs too, beside its text or images. In a plain table, this keeps the
    columns that look like ratings."""
    header: bool | None = None
    """Say whether the first row names the columns. If not, they are called 1, 2, 3 and so on."""
    missing: tuple[str, ...] = ()
    """Treat a value as missing. Write COLUMN=VALUE, or only the VALUE for the grade's column."""
    test: Name | None = None
    """Take this second file or folder as the test set."""
    test_images: str | None = None
    """This folder holds the images that the test file names."""
    label_pattern: str | None = None
    r"""Read the grade from each image's file name, as the first group of a regular expression. With ^(\d+)_ the
    file 3_leaf.jpg has the grade 3."""
    weight_column: str | None = None
    """This column says how much each row counts in the loss."""
    root: str | None = None
    """This folder holds the files of a published data set."""
    folds: int | None = Field(None, ge=2, le=MAX_FOLDS)
    """Deal the samples into this many folds, each of which is the test set in turn."""
    fold: int | None = Field(None, ge=0)
    """Test only on this fold, counted from 0. Without --folds there are five."""
    category: str | None = None
    """Take this category of the aesthetics set: nature, animals, urban or people."""
    n_classes: int | None = Field(None, ge=2, le=MAX_CLASSES)
    """The spiral gets this many classes."""
    noise: float | None = Field(None, ge=0, le=5)
    """The spiral's points are scattered by this much noise."""
    n_raters: int | None = Field(None, ge=2, le=50)
    """This many simulated raters grade the spiral."""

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
