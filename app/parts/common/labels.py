"""What the app calls each option, and messages that name its fields in place of the command's flags."""

import re
from collections.abc import Callable
from functools import partial

from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.settings import DataSpec, Settings

LABELS = {
    "by_grade": "For each grade",
    "classes": "Class order",
    "counts": "Columns of counts",
    "coverage": "Coverage %",
    "data": "Where the data is now",
    "dim": "Dimensions",
    "drop": "Columns to leave out",
    "fine_tune": "Fine-tune",
    "gp_prior_weight": "GP prior weight",
    "id_column": "Id column",
    "image_column": "Column of image names",
    "images": "Folder of the images",
    "label": "Label column",
    "lr": "Learning rate",
    "method": "Methods",
    "n_classes": "Classes",
    "n_raters": "Raters",
    "out": "Folder for the results",
    "plugin": "The .py file",
    "poes_prior_weight": "POEs prior weight",
    "poes_triplet_weight": "POEs triplet weight",
    "rater": "Rater column",
    "set": "Your own methods' options",
    "show_columns": "Columns to colour and group by",
    "sord_sharpness": "SORD sharpness",
    "test": "Test data",
    "test_images": "Folder of the test images",
    "text_column": "Text columns",
    "with_columns": "Use the other columns too",
}
ONE_LABEL, WIDE, LONG, COUNTS = (
    "One grade",
    "A column for each rater",
    "A row for each rating",
    "Counts of grades",
)
_WORD = r"""(?:'[^']*'|"[^"]*"|\S*[^\s.])"""
_SHAPES = {
    WIDE: rf"(?:use|add)(?: --label {_WORD})+(?=\.?$)",
    LONG: rf"use --rater {_WORD}(?: --id-column {_WORD})?",
    COUNTS: rf"use --counts {_WORD}",
}
# Of a table of new samples.
READING = ["decimal", "encoding", "sheet", "header", "missing", "id_column"]
_FIELDS = {*LABELS, *DataSpec.model_fields, *Settings.model_fields, *ComparisonRequest.model_fields}
# A command that a message quotes keeps its flags, and so does the user's own text.
_FLAG = re.compile(
    r"(?P<kept>\bcpl [a-z]+(?: --[a-z-]+)+|(?<!\w)'[^']*'(?!\w))"
    r"|(?:(?P<verb>\b(?:[Aa]dd|[Ww]rite|say|use|Use|[Ll]eave out)) )?(?<![\w/-])--(?P<no>no-)?(?P<name>[a-z][a-z-]*)"
    r"""(?(verb)(?: (?!(?:and|or|to|if|too|as|for)\b)(?P<value>'[^']*'|"[^"]*"|[^\s,]*[^\s.,]))?)"""
)


def label_of(name: str) -> str:
    return LABELS.get(name) or name.replace("_", " ").capitalize()


def _as_field(where: Callable[[str], str], found: re.Match[str]) -> str:
    if found["kept"] or (name := found["name"].replace("-", "_")) not in _FIELDS:
        return found[0]
    field, verb = f"“{label_of(name)}”{where(name)}", found["verb"] or ""
    if verb.lower() == "leave out":
        said = f"reset {field} {found['value'] or ''}".strip()
    elif found["no"]:
        said = f"set {field} to no" if verb else f"{field} set to no"
    else:
        said = f"set {field}" + (f" to {found['value']}" if found["value"] else "") if verb else field
    return said[0].upper() + said[1:] if verb[:1].isupper() else said


def _as_shape(shape: str, found: re.Match[str]) -> str:
    return f"choose “{shape}”, with {', '.join(re.findall(rf'--[a-z-]+ ({_WORD})', found[0]))}"


def with_field_names(message: str, where: Callable[[str], str] = lambda _: "") -> str:
    """ "add --missing -99" becomes "set “Missing” to -99". `where` gives the words that say where a field is."""
    named = re.sub(r"\bSetting (?:\w+\.)*([a-z_]+) = ", lambda found: f"“{label_of(found[1])}” is ", message)
    for shape, options in _SHAPES.items():
        named = re.sub(options, partial(_as_shape, shape), named)
    return _FLAG.sub(partial(_as_field, where), named)
