"""New data is read as the training data was, whatever format holds it."""

import json
import warnings
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyreadstat
import pytest
import torch

from cpl_core import CPLClassifier, DataSpec, UserError, calibrate, open_run, predict, train
from cpl_core.data.new_samples import read_new_samples
from cpl_core.data.tables.encoding import encode_columns, fit_columns
from cpl_core.training.inputs import vectors
from cpl_core.training.inputs.feeds import CodedFeed
from cpl_core.watching import Note
from tests.support.samples import dataset_of, graded_table

QUICK = {
    "methods": ["centred-linear"],
    "umap": False,
    "snapshots": 2,
    "dim": 4,
    "width": 16,
    "epochs": 6,
    "lr": 0.02,
}
USE = {1: "never", 2: "weekly", 3: "daily"}


def survey(rows, seed):
    rng = np.random.default_rng(seed)
    rank = np.arange(rows) % 3
    return pd.DataFrame(
        {
            "price": rng.integers(700, 1000, rows) + 2000 * rank,
            "share": rng.integers(10, 40, rows) + 25 * rank,
            "size": rng.normal(rank, 1).round(2),
            "flag": rng.random(rows) < 0.2 + 0.3 * rank,
            "use": 1 + (rank + rng.integers(0, 2, rows)) % 3,
            "rooms": rng.choice(["1", "2", "3+"], rows),
            "wait": pd.to_timedelta(rng.integers(0, 200_000, rows), unit="s"),
            "grade": rank + 1,
        }
    )


def as_people_write(frame):
    return frame.assign(share=frame["share"].astype("str") + "%", use=frame["use"].map(USE))


def save_csv(frame, path):
    as_people_write(frame).to_csv(path, index=False)


def save_german(frame, path):
    prices = frame["price"].map("{:,}".format).str.replace(",", ".")
    as_people_write(frame).assign(price=prices).to_csv(
        path, sep=";", decimal=",", index=False, encoding="cp1252"
    )


def save_workbook(frame, path):
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for row in frame.assign(share=frame["share"] / 100, use=frame["use"].map(USE)).itertuples(index=False):
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0%"
    book.save(path)


def as_programs_store(frame):
    rooms = frame["rooms"].replace({"1": "1.0", "2": "2.0"})
    return frame.assign(flag=frame["flag"].astype(float), rooms=rooms, wait=frame["wait"].dt.total_seconds())


def save_spss(frame, path):
    stored = as_programs_store(frame).assign(
        share=frame["share"].astype("str") + "%", use=frame["use"].astype(float)
    )
    pyreadstat.write_sav(stored, str(path), variable_value_labels={"use": USE})


def save_arff(frame, path):
    stored = as_programs_store(as_people_write(frame))
    head = "".join(
        f"@attribute {name} {'string' if kind == 'str' else 'numeric'}\n"
        for name, kind in stored.dtypes.items()
    )
    path.write_text(
        f"@relation survey\n{head}@data\n{stored.to_csv(index=False, header=False, quotechar=chr(39), quoting=2)}"
    )


FORMATS = {
    "plain.csv": save_csv,
    "german.csv": save_german,
    "book.xlsx": save_workbook,
    "wave.sav": save_spss,
    "weka.arff": save_arff,
    "typed.parquet": lambda frame, path: as_people_write(frame).to_parquet(path),
    "lines.jsonl": lambda frame, path: as_programs_store(as_people_write(frame)).to_json(
        path, orient="records", lines=True
    ),
}


def saved(frame, name, folder):
    folder.mkdir(exist_ok=True)
    FORMATS[name](frame, folder / name)
    return folder / name


def new_inputs(file, codes):
    return read_new_samples(DataSpec(source=str(file)), codes, DataSpec(source=""), "vectors").inputs


@pytest.fixture(scope="module")
def recipe_of(tmp_path_factory):
    """For a format: the file that trains, and how its columns are encoded."""

    @cache
    def made(name):
        samples = dataset_of(path := saved(survey(60, 0), name, tmp_path_factory.mktemp("survey"))).samples
        return path, fit_columns(samples.inputs, samples.notations)

    return made


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "trained"), list(enumerate(FORMATS, start=1)))
def test_the_same_values_in_any_format_give_the_same_inputs(recipe_of, trained, rows, tmp_path):
    (path, codes), new = recipe_of(trained), survey(rows, seed=rows)
    files = [saved(new, name, tmp_path) for name in FORMATS]
    first, *others = (encode_columns(new_inputs(file, codes), codes) for file in files)
    tested = dataset_of(path, test=files[rows % len(files)]).samples.inputs[-rows:]
    assert all(np.allclose(first, other, atol=1e-6) for other in (*others, encode_columns(tested, codes)))
    # Nothing was unknown, and nothing on another scale.
    assert len(codes) == 7 and np.abs(first).max() < 6
    assert all(code.places(tested[code.name]).min() >= 0 for code in codes if code.categories)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frame = graded_table().assign(dose=0)
    frame.to_csv(path := tmp_path_factory.mktemp("plain") / "graded.csv", index=False)
    return train(path, path.parent, **QUICK)[0]


def chances(run, data, **options):
    return predict(run, data, **options).filter(regex="^p_").to_numpy()


def test_any_frame_is_read_by_its_columns_names(run):
    frame = graded_table(20, 1).assign(dose=0)
    swapped = polars.from_pandas(frame[frame.columns[::-1]])
    for other in (swapped, swapped.lazy(), swapped.to_arrow()):
        np.testing.assert_array_equal(chances(run, other), chances(run, frame))
    model = CPLClassifier(epochs=2, random_state=0).fit(swapped.drop("grade"), swapped["grade"])
    assert model.feature_names_in_.tolist() == ["dose", "kind", "weight", "size"]


@pytest.mark.parametrize("release", ["this", "1.1"])
def test_a_column_that_never_varied_plays_no_part(release, run, tmp_path):
    if release == "1.1":
        run = open_run(run.path)
        stored = json.loads(run.info.model_dump_json())
        for code in stored["columns"]:
            del code["is_constant"]
        run.info = type(run.info).model_validate(stored)
    frame = graded_table(20, 1)
    with pytest.warns(Note, match="'dose' never varied"):
        np.testing.assert_array_equal(chances(run, frame.assign(dose=50)), chances(run, frame.assign(dose=0)))


def test_python_gets_a_row_for_each_input_and_each_note_as_a_warning(run):
    frame = graded_table(4, 1).assign(dose=0).set_axis(list("abcd"))
    frame.loc["b"], frame.loc["c", "kind"] = None, "cocoa"
    with pytest.warns(Note) as heard:
        table = predict(run, frame)
    assert table["id"].tolist() == list(table.index) == list("abcd")
    assert table["prediction"].isna().tolist() == [False, True, False, False]
    said = " ".join(str(warning.message) for warning in heard)
    assert "are empty: row b" in said and "never saw 'cocoa'" in said and heard[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        predict(run, frame.loc[["a"]])


def test_the_decimal_mark_and_the_encoding_are_remembered(tmp_path):
    frame = survey(60, 0).assign(town=["Łódź", "Brno"] * 30)[["price", "town", "grade"]]
    frame = frame.assign(price=frame["price"].map("{:,}".format).str.replace(",", "."))
    for name, rows in (("train", frame), ("new", frame[frame["grade"] == 3])):
        rows.to_csv(tmp_path / f"{name}.csv", sep="\t", index=False, encoding="cp1250")
    (run,) = train(tmp_path / "train.csv", tmp_path, decimal=",", encoding="cp1250", **QUICK)
    with warnings.catch_warnings(action="error"):
        assert set(predict(run, tmp_path / "new.csv")["prediction"]) == {"3"}


def test_a_code_with_no_label_is_the_only_unknown_cell(recipe_of, tmp_path):
    (path, codes), new = recipe_of("wave.sav"), survey(9, 1)
    new.loc[0, "use"] = 4
    file, wanted = str(saved(new, "wave.sav", tmp_path)), ["4", *new["use"][1:].map(USE)]
    assert new_inputs(file, codes)["use"].tolist() == wanted
    assert dataset_of(path, test=file).samples.inputs["use"][-9:].tolist() == wanted


def test_copies_of_the_training_samples_cannot_calibrate(run, tmp_path):
    frame = graded_table().assign(dose=0)
    frame.sample(frac=0.5, random_state=0).to_parquet(tmp_path / "some.parquet")
    for copied in (frame, tmp_path / "some.parquet"):
        with pytest.raises(UserError, match="trained this run"):
            calibrate(run, copied)
    assert len(calibrate(run, graded_table(80, seed=1).assign(dose=0)).fitted) == 80


@pytest.mark.slow
def test_a_large_table_keeps_its_codes_and_trains_the_same(tmp_path, monkeypatch):
    frame = graded_table()
    frame.loc[::9, ["weight", "kind"]] = None
    codes = fit_columns(inputs := frame.drop(columns="grade"), pieces=3)
    expanded = CodedFeed(inputs, codes, torch.device("cpu")).take(torch.arange(len(frame)))
    np.testing.assert_array_equal(expanded, encode_columns(inputs, codes))
    dense = train(frame, tmp_path / "dense", seeds=[0, 1], **QUICK)
    monkeypatch.setattr(vectors, "_MOST_EXPANDED", 0)
    for one, other in zip(dense, train(frame, tmp_path / "coded", seeds=[0, 1], **QUICK), strict=True):
        np.testing.assert_allclose(chances(one, frame), chances(other, frame), atol=1e-5)
