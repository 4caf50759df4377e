"""Tables as people save them."""

import re

import numpy as np
import pandas as pd
import pytest

from cpl_core import UserError
from cpl_core.common.errors import listed
from cpl_core.common.limits import MAX_COLUMNS
from cpl_core.data.tables.encoding import encode_columns, fit_columns
from tests.support.samples import graded_table, load

CLEAN = graded_table(40)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
SAVED_AS = {
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=",").encode(),
    "tabs": CLEAN.to_csv(index=False, sep="\t").encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "Windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "title": f"Tasting notes, spring\n\n{TEXT}".encode(),
    "title padded by a spreadsheet": f"Tasting notes,,,\n,,,\n{TEXT}".encode(),
    "empty rows": TEXT.replace("\n", "\n\n,,,\n", 5).encode(),
    "spaces": TEXT.replace(",", " , ").encode(),
    "letter case": TEXT.replace("tea", "TEA", 4).replace("grade", "Grade").encode(),
    "trailing separator": TEXT.replace("\n", ",\n").encode(),
    "index column": CLEAN.to_csv().encode(),
    "negatives in brackets": re.sub(r"-([\d.]+)", r"(\1)", TEXT).encode(),
    "minus behind": re.sub(r"-([\d.]+)", r"\1-", TEXT).encode(),
    "full-width digits": TEXT.replace("0.", "０．").encode(),
    "totals at the foot": f"{TEXT}Total,2051.4,,180\nMean:,51.3,,4.5\n".encode(),
    "grades as decimals": CLEAN.astype({"grade": float}).to_csv(index=False).encode(),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(tmp_path_factory.mktemp("clean"), TEXT)


def test_the_clean_table(clean):
    assert clean.classes == ["3", "4", "5", "6"]
    assert [note.partition(" of the")[0] for note in clean.samples.notes] == [
        "Column 'size' alone gives the grade of 100%"
    ]
    assert clean.labels.tolist() == (CLEAN["grade"] - 3).tolist()
    assert clean.samples.inputs.to_numpy().tolist() == CLEAN.drop(columns="grade").to_numpy().tolist()


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_gives_the_same_data_however_it_was_saved(way, clean, tmp_path):
    assert load(tmp_path, SAVED_AS[way]).fingerprint == clean.fingerprint


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize("count", [6, 18, 30])
def test_commas_in_every_text_do_not_hide_the_separator(separator, count, tmp_path):
    texts = [f"The soup, on day {day}, was good" for day in range(count)]
    table = pd.DataFrame({"review": texts, "grade": np.arange(count) % 3}).to_csv(index=False, sep=separator)
    assert load(tmp_path, table, text_column="review").samples.inputs.tolist() == texts


@pytest.mark.parametrize("twin", ["l’eau", "l'eau.", "ｌ'ｅａｕ"])
def test_categories_that_differ_in_their_typography_alone_are_named(twin, tmp_path):
    kinds = ["l'eau", twin, "a+", "a-", "a"] * 8
    note = load(tmp_path, CLEAN.assign(kind=kinds)).samples.notes[0]
    assert f"has {listed(sorted(kinds[:2]))} as different categories" in note


def test_a_column_that_never_varies_is_named(tmp_path):
    assert "Every row has the same 'remark'" in load(tmp_path, CLEAN.assign(remark="seen")).samples.notes[0]


def test_grades_and_categories_that_look_like_negatives_or_totals_are_kept(tmp_path):
    assert load(tmp_path, CLEAN.assign(grade=CLEAN["grade"].map("({})".format))).classes[0] == "(3)"
    kinds = CLEAN.assign(kind=["good", "average"] * 20)[["kind", "size", "grade"]]
    assert len(load(tmp_path, kinds).labels) == 40


def test_xlsx_and_parquet_give_the_same_data(clean, tmp_path):
    CLEAN.to_excel(tmp_path / "made.xlsx", index=False, startrow=2, startcol=1)
    for name, content in (
        ("t.XLSX", (tmp_path / "made.xlsx").read_bytes()),
        ("t.parquet", CLEAN.to_parquet()),
    ):
        assert load(tmp_path, content, name).fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (TEXT, {"label": "grad"}, "Did you mean 'grade'"),
        ("", {}, "empty"),
        ("size,grade\n", {}, "no rows"),
        ("1,2,3\n4,5,6\n", {}, "Add a header"),
        ("a,Grade,grade\n1,2,3\n", {}, "There is no column 'grade'"),
        ("size;grade\n1,234;1\n2,345;2\n", {}, "--decimal"),
        (TEXT + "twelve,1,tea,3\n", {}, "row 42 has 'twelve'"),
        (TEXT + "inf,1,tea,3\n", {}, "infinite"),
        (TEXT + "1,1,tea,3,7\n", {}, "Row 42 has more cells"),
        ("size,grade\n1,2\n3,2\n", {}, "two classes"),
        (TEXT, {"category": "a"}, "--category does not apply"),
        (graded_table(400).assign(grade=np.arange(400) / 7), {}, "--bins"),
        (
            ",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)) + "\n" + "1," * MAX_COLUMNS + "1\n",
            {},
            "limit is 10,000",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_table_that_cannot_be_read_gets_its_cause(content, options, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        load(tmp_path, content, **options)


def test_dropped_rows_duplicates_and_row_ids_are_reported(tmp_path):
    table = pd.concat([CLEAN, CLEAN.head(2)], ignore_index=True).assign(
        sample_id=[f"s{n}" for n in range(42)]
    )
    dataset = load(tmp_path, table.assign(grade=table["grade"].mask(table.index == 5)))
    notes = " ".join(dataset.notes)
    assert "Dropped 1 of 42 rows" in notes and "row 7" in notes and "2 rows are copies" in notes
    assert "'sample_id' looks like a row id" in notes and dataset.samples.ids.tolist()[4:6] == ["s4", "s6"]
    assert list(dataset.samples.inputs) == ["size", "weight", "kind"]


def test_group_split_and_dropped_columns_are_no_inputs(tmp_path):
    table = CLEAN.assign(patient=np.arange(40) // 4, fold=["Train", "train", "VAL", "test"] * 10)
    samples = load(tmp_path, table, group="patient", split_column="fold", drop=("Weight",)).samples
    assert list(samples.inputs) == ["size", "kind"] and samples.parts.tolist()[:4] == [0, 0, 1, 2]
    assert "10 groups lie on more than one side" in samples.notes[-1]


def test_missing_cells_and_new_categories_are_encoded_by_the_training_rows(tmp_path):
    inputs = load(tmp_path, "size,kind,grade\n1,a,1\n3,b,2\nNA,,1\n100,c,2\n").samples.inputs
    encoded = encode_columns(inputs, fit_columns(inputs.head(3)))
    assert encoded.tolist() == [[-1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0], [20, 0, 0, 0]]
