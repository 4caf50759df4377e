"""A score that is too good gets a question, and a file that was misread is read or refused."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from cpl_core.data.classes import OrderNeeded
from cpl_core.data.tables.files import open_table
from cpl_core.data.tables.text_column import lines_as_table
from tests.support.samples import dataset_of

RANK = np.arange(300) % 3
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)).round(3), columns=list("abcd"))


def doubts(frame):
    return [note for note in dataset_of(frame).samples.notes if "flatter" in note]


@pytest.mark.parametrize(
    ("column", "grades", "said"),
    [
        (np.array(["poor", "fair", "good"])[RANK], RANK, "the grade under another name"),
        (np.array([7, 2, 5])[RANK], RANK, "the grade under another name"),
        (100 * RANK + NOISE["a"], RANK, "known only once the grade is"),
        (np.cumsum(1 + np.arange(300) % 7), np.sort(RANK), "a running number"),
    ],
)
def test_a_column_that_gives_the_grade_away_is_named(column, grades, said):
    (note,) = doubts(NOISE.assign(extra=column, grade=grades))
    assert said in note and note.endswith("--drop extra")


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_only_help_or_say_nothing_are_not(seed):
    rng = np.random.default_rng(seed)
    frame = NOISE.assign(size=rng.normal(RANK, 0.4), kind=rng.choice(list("xyz"), 300), same=1.0, grade=RANK)
    assert not doubts(frame.assign(record=rng.permutation(300)).sort_values("grade"))


def test_the_report_repeats_a_doubt(tmp_path, cpl):
    NOISE.assign(extra=2 * RANK, grade=RANK).to_csv(tmp_path / "told.csv", index=False)
    cpl("train", tmp_path / "told.csv", "--method", "sord", "--epochs", 1, "--no-umap", "--out", tmp_path)
    assert "Column 'extra' alone gives the grade" in cpl("report", tmp_path).err


def test_labelled_grades_get_the_notes_of_their_codes_and_missing_takes_either(tmp_path):
    frame = NOISE.assign(grade=np.where(np.arange(300) % 10, np.array([1.0, 2, 4])[RANK], 9))
    words = {1: "very bad", 2: "bad", 3: "middling", 4: "good", 9: "no opinion"}
    pyreadstat.write_sav(frame, str(path := tmp_path / "survey.sav"), variable_value_labels={"grade": words})
    assert dataset_of(path).samples.notes == dataset_of(frame).samples.notes != []
    assert (
        dataset_of(path, missing=9).classes
        == dataset_of(path, missing="No opinion").classes
        == ["very bad", "bad", "good"]
    )


def test_codes_that_are_letters_give_no_order(tmp_path):
    labels = {"grade": {"L": "Low", "M": "Medium", "H": "High"}}
    pyreadstat.write_sav(
        NOISE.assign(grade=np.array(list("LMH"))[RANK]), str(tmp_path / "a.sav"), variable_value_labels=labels
    )
    with pytest.raises(OrderNeeded):
        dataset_of(tmp_path / "a.sav")


def test_texts_with_equally_many_words_are_one_column(tmp_path):
    pd.DataFrame({"review": [f"good film {row}" for row in range(30)], "grade": RANK[:30]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert open_table(tmp_path / "a.csv").cells.iloc[0].to_dict() == {"review": "good film 0", "grade": "0"}


def test_arff_with_later_quotes_dates_and_sparse_rows(tmp_path):
    head = "@relation w\n@attribute size numeric\n@attribute colour {red,'dark red',grün}\n"
    head += "@attribute 'on' date yyyy-MM-dd\n@data\n"
    (tmp_path / "a.arff").write_text(
        f"{head}1.5,red,2020-01-02\n?,'dark red',?\n{{1 grün,2 2021-03-04}}\n", "utf-8"
    )
    assert open_table(tmp_path / "a.arff").cells[["size", "colour"]].fillna(
        {"size": -1}
    ).to_numpy().tolist() == [
        [1.5, "red"],
        [-1, "dark red"],
        [0, "grün"],
    ]


def test_too_many_towns_name_the_limit():
    frame = pd.concat([NOISE] * 4, ignore_index=True).assign(
        town=[f"town {row % 500}" for row in range(1200)], grade=np.tile(RANK, 4)
    )
    assert "500 different values, and the limit for categories is 200" in dataset_of(frame).samples.notes[0]


@pytest.mark.parametrize(
    "lines", [["Très bon, café", "Déçu"], ["Review; not great", "Total", "Fine"], ["Good; review"]]
)
def test_a_text_file_is_one_text_a_line(lines, tmp_path):
    (tmp_path / "a.txt").write_bytes("\r\n".join(lines).encode("cp1252"))
    assert lines_as_table(tmp_path / "a.txt", "review", None).cells["review"].tolist() == lines
