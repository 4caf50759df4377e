"""Files as people who grade things hold them: each gives the right data, or a message that names the cause."""

import bz2
import gzip
import io
import re
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from cpl_core import UserError, predict, train
from cpl_core.common import resources
from cpl_core.data import ledger
from cpl_core.data.splits import TEST
from cpl_core.data.tables import files as table_files
from cpl_core.data.tables.markers import likely_markers
from tests.support.samples import GRADES, dataset_of, graded_table, load

CLEAN = graded_table(48).replace(-0.0, 0.0).replace("café", "cocoa")
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
ONE_RUN = {"methods": ["sord"], "epochs": 2, "snapshots": 2, "umap": False}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def notes_of(dataset):
    return " ".join(dataset.samples.notes)


ARFF = "@relation r\n@attribute size real\n@attribute weight real\n@attribute kind {cocoa,tea,mate}\n"
SAME_AS_CLEAN = {
    "spaces.txt": TEXT.replace(",", " "),
    "aligned.dat": CLEAN.to_string(index=False),
    "decimal commas.txt": CLEAN.to_csv(index=False, sep=" ", decimal=","),
    "from R.csv": CLEAN.rename(index=lambda row: f"r{row}").to_csv(index_label=False),
    "from R.txt": CLEAN.rename(index=str).to_csv(index_label=False, sep=" ", quoting=2),
    "two headers.csv": f"{HEADER}\nOpen-Ended Response,,Response,Response\n{BODY}",
    "three headers.csv": f"{HEADER}\nHow big?,How heavy?,Which?,How good?\n{','.join(['{id:Q}'] * 4)}\n{BODY}",
    "units row.csv": f"{HEADER}\nmm,kg,,\n{BODY}",
    "units.csv": CLEAN.assign(weight=CLEAN["weight"].map("{} kg".format)).to_csv(index=False),
    "dates.csv": CLEAN.assign(
        day=["2024-01-05", "2024-02-11"] * 24,
        seen=["5 Jan 2024", "Feb 3, 2023"] * 24,
        at=["1.2.24 9:30"] * 48,
    ).to_csv(index=False),
    "t.csv.gz": gzip.compress(TEXT.encode()),
    "t.tsv.BZ2": bz2.compress(TEXT.replace(",", "\t").encode()),
    "t.zip": zipped({"data/t.csv": TEXT, "__MACOSX/data/._t.csv": "x"}),
    "t.jsonl": CLEAN.to_json(orient="records", lines=True),
    "t.json": CLEAN.to_json(orient="records", indent=2).encode("utf-8-sig"),
    "lines.json": CLEAN.to_json(orient="records", lines=True),
    "t.arff": f"{ARFF}@attribute grade {{3,4,5,6}}\n@data\n{BODY}",
    "blobs.parquet": CLEAN.assign(blob=[b"\xff\x00"] * 48, ragged=[[1], [1, 2]] * 24).to_parquet(),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(tmp_path_factory.mktemp("clean"), TEXT)


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_an_ordinary_file_gives_the_clean_tables_data(name, clean, tmp_path):
    dataset = load(tmp_path, SAME_AS_CLEAN[name], name)
    assert dataset.fingerprint == clean.fingerprint
    assert dataset.samples.notes or not re.search("headers|units|dates|blobs", name)


def test_stata_spss_and_parquet_keep_the_order_of_their_labels(tmp_path):
    ordered = CLEAN.assign(grade=pd.Categorical.from_codes(CLEAN["grade"] - 3, GRADES, ordered=True))
    ordered.to_stata(tmp_path / "t.dta", write_index=False)
    ordered.to_parquet(tmp_path / "t.parquet")
    labels = {"grade": dict(enumerate(GRADES, start=3)), "weight": {999: "refused"}}
    pyreadstat.write_sav(CLEAN, tmp_path / "t.sav", variable_value_labels=labels)
    expected = load(tmp_path, ordered, classes=GRADES).fingerprint
    for name in ("t.dta", "t.parquet", "t.sav"):
        assert dataset_of(tmp_path / name).fingerprint == expected
    assert dataset_of(tmp_path / "t.sav", missing="poor").classes == GRADES[1:]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_text_that_is_not_utf_8_is_named_with_the_option(name, tmp_path):
    table = CLEAN.replace("tea", "чай")
    text = (
        table.to_csv(index=False)
        if name == "t.csv"
        else table.to_json(orient="records", lines=True, force_ascii=False)
    )
    utf_8 = load(tmp_path, text, name)
    assert "--encoding" not in notes_of(utf_8)
    assert re.search(
        "not UTF-8.*Windows-1252.*÷àé.*--encoding", notes_of(load(tmp_path, text.encode("cp1251"), name))
    )
    assert re.search("not UTF-8.*UTF-16.*--encoding", notes_of(load(tmp_path, text.encode("utf-16"), name)))
    named = load(tmp_path, text.encode("cp1251"), name, encoding="cp1251")
    assert named.fingerprint == utf_8.fingerprint and "--encoding" not in notes_of(named)


def test_one_stray_byte_in_utf_8_is_named_with_its_line(tmp_path):
    lines = TEXT.replace("tea", "thé").encode().split(b"\n")
    content = b"\n".join([*lines[:40], b"1,2,caf\xe9,3", *lines[40:]])
    assert re.search("not UTF-8.*thÃ©.*--encoding", notes_of(load(tmp_path, content)))
    with pytest.raises(UserError, match="at line 41"):
        load(tmp_path, content, encoding="utf-8")
    with pytest.raises(UserError, match=r"at line 41.*--encoding"):
        load(tmp_path, content.replace(b"mate", "сок".encode()))


@pytest.mark.parametrize("first", [2**53 + 1, 2**63 + 1, 10**15])
def test_long_ids_stay_apart_beside_a_null(first, clean, tmp_path):
    ids = [None, *range(first, first + 47)]
    frame = pl.from_pandas(CLEAN).with_columns(pl.Series("id", ids, pl.UInt64))
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_ndjson(tmp_path / "t.jsonl")
    for data in (frame, frame.to_arrow(), tmp_path / "t.parquet", tmp_path / "t.jsonl"):
        dataset = dataset_of(data)
        assert dataset.samples.ids.tolist()[1:] == list(map(str, ids[1:]))
        assert dataset.fingerprint == clean.fingerprint


def test_a_column_of_vectors_or_of_image_bytes_is_the_input(tmp_path):
    vectors = CLEAN[["size", "weight"]].to_numpy()
    table = pd.DataFrame({"embedding": list(vectors), "grade": CLEAN["grade"]})
    np.testing.assert_equal(
        load(tmp_path, table.to_parquet(), "v.parquet").samples.inputs.to_numpy(), vectors
    )

    def png(grade):
        Image.new("L", (8, 8), 40 * grade).save(file := io.BytesIO(), "png")
        return {"bytes": file.getvalue(), "path": None}

    pictures = [None, {"bytes": b"cut", "path": None}, *map(png, CLEAN["grade"][2:])]
    dataset = load(tmp_path, CLEAN.assign(image=pictures).to_parquet(), "i.parquet")
    assert [dataset.samples.inputs.pixels(row, (1, 1))[0, 0, 0] for row in (0, 1)] == [200, 240]
    assert "no image: row 1." in notes_of(dataset) and "unreadable image: 'row 2'" in notes_of(dataset)
    (run,) = train(tmp_path / "i.parquet", tmp_path / "out", **ONE_RUN)
    assert predict(run, tmp_path / "i.parquet")["id"].tolist() == [str(row) for row in range(3, 49)]


def with_remarks(first, second):
    remarks = ["fine"] * 48
    remarks[10], remarks[20] = first, second
    rows = [f"{row},{remark}" for row, remark in zip(BODY.splitlines(), remarks, strict=True)]
    return "\n".join([f"{HEADER},remark", *rows])


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (with_remarks('"quite good', 'a 12" screen'), {}, "row 12 opens with a quote.*row 22"),
        (with_remarks('"quite good', 'screen 12"').replace(",", "\t"), {}, "row 12 opens with a quote"),
        ("price;grade\n" + "850;1\n1.200;2\n12.500;3\n" * 4, {}, "--decimal"),
        ("price\tgrade\n" + "850\t1\n1.200\t2\n" * 4, {}, "--decimal"),
        (CLEAN.assign(grade=CLEAN["size"] + np.arange(48) / 999), {}, "continuous.*--bins"),
        (BODY, {"label": "3"}, "no header.*--no-header"),
        (
            "".join(f"{name},{n / 7:.2f},{n % 3}\n" for n, name in enumerate("abcdefgh")),
            {"label": "0"},
            "no header",
        ),
        (CLEAN.drop(columns="kind").to_csv(index=False, header=False), {"label": "3"}, "no header"),
        (TEXT, {"missing": "wieght=9"}, "Did you mean 'weight'"),
        (CLEAN.assign(w=[1, None] * 24), {"weight_column": "w"}, "Row 3 has no weight"),
        (zipped({"a.csv": TEXT, "b.csv": TEXT}), {"name": "t.zip"}, "'a.csv', 'b.csv'.*Unpack"),
        (gzip.compress(TEXT.encode())[:-40], {"name": "t.csv.gz"}, "cannot be read"),
        *(
            (b"\0not that", {"name": f"t.{kind}"}, "cannot be read")
            for kind in ("sav", "dta", "arff", "json", "jsonl", "xlsx")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_would_be_misread_gets_its_cause(content, options, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        load(tmp_path, content, **options)


def test_what_only_looks_like_those_faults_is_read(tmp_path):
    assert len(load(tmp_path, with_remarks('"one, two\nthree, four"', '12" wide')).labels) == 48
    numbered = CLEAN.drop(columns="kind").assign(extra=1.5).set_axis(["0", "1", "2", "3"], axis=1)
    assert len(load(tmp_path, numbered, label="2", header=True).labels) == 48
    assert len(load(tmp_path, numbered.assign(grade=np.array(GRADES * 12)), classes=GRADES).labels) == 48
    assert (
        load(tmp_path, "price;grade\n" + "850;1\n1.200;2\n" * 4, decimal=",").samples.inputs["price"][3]
        == 1200
    )
    codes = load(tmp_path, CLEAN.assign(kind=["1st", "2nd", "3rd"] * 16)).samples.inputs["kind"]
    assert set(codes) == {"1st", "2nd", "3rd"}


def test_no_header_numbers_the_columns_and_loses_no_row(tmp_path):
    dataset = load(tmp_path, "1,,1\n" + "1,0.5,2\n2,0.7,1\n" * 3, header=False, label="1")
    assert list(dataset.samples.inputs) == ["2", "3"] and dataset.counts.tolist() == [4, 3]


@pytest.mark.parametrize("form", ["{:.3e}", "{:,.1f}", "{} kg"])
def test_a_marker_is_known_however_the_file_writes_it(form, tmp_path):
    table = CLEAN.assign(weight=CLEAN["weight"].mask(CLEAN.index < 3, -9999).map(form.format))
    assert load(tmp_path, table, missing="weight=-9999").samples.inputs["weight"].isna().sum() == 3


def test_dates_that_a_spreadsheet_saved_as_numbers_are_pointed_out(tmp_path):
    assert "'day' looks like a spreadsheet's dates" in notes_of(
        load(tmp_path, CLEAN.assign(day=[45304, 45310] * 24))
    )


def test_nulls_and_repeated_names(tmp_path):
    dataset = load(tmp_path, "a,Other,other,grade\n#NULL!,1,2,1\n2,3,4,#NULL!\n3,5,6,2\n")
    np.testing.assert_equal(dataset.samples.inputs.to_numpy(), [[np.nan, 1, 2], [3, 5, 6]])
    assert list(dataset.samples.inputs) == ["a", "Other (1)", "other (2)"]


@pytest.mark.parametrize("marker", [-(2**31), -999, 9999, -99.9, 65535, 1e30, 12345])
def test_a_marker_in_an_input_is_pointed_out_and_the_option_takes_it(marker, tmp_path):
    table = CLEAN.assign(weight=CLEAN["weight"].mask(CLEAN.index % 8 == 0, marker))
    entry = re.search(
        r"Column 'weight' is .* in 6 samples.*--missing (\S+)", notes_of(load(tmp_path, table))
    )[1]
    dataset = load(tmp_path, table, missing=entry)
    assert dataset.samples.inputs["weight"].isna().sum() == 6 and "--missing" not in notes_of(dataset)


@pytest.mark.parametrize(
    "values", [range(-3, 4), range(1, 10), range(100), [-1, 0, 1], [0, 1], [-4, -2, 0, 2, 4]]
)
def test_a_plain_scale_has_no_marker(values):
    assert not any(likely_markers(pd.Series([*values] * 5), is_grade) for is_grade in (False, True))


@pytest.mark.parametrize("marker", [-99, 9, -1])
def test_a_grade_that_means_no_answer(marker, tmp_path):
    table = CLEAN.assign(grade=CLEAN["grade"].mask(CLEAN.index % 12 == 0, marker))
    assert f"--missing {marker}" in notes_of(load(tmp_path, table))
    dataset = load(tmp_path, table, missing=marker)
    assert dataset.classes == ["3", "4", "5", "6"] and "row 2, 14, 26, 38." in notes_of(dataset)
    np.savez(tmp_path / "t.npz", X=table[["size"]], y=table["grade"])
    assert len(dataset_of(tmp_path / "t.npz", missing=marker).labels) == 44


def test_a_cell_in_the_far_corner_costs_no_memory(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        CLEAN.to_excel(book, index=False)
        book.book.active["XFD30000"] = "x"
    tracemalloc.start()
    dataset = dataset_of(tmp_path / "t.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(dataset.labels) == 48 and "30000" in notes_of(dataset) and peak < 30e6


def test_a_file_that_inflates_is_refused_before_it_is_read(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((2000, 500), np.uint8), y=np.arange(2000) % 2)
    pd.DataFrame({"x": np.zeros(10**6), "grade": 1}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(bytes(10**6)))
    monkeypatch.setattr(resources, "free_memory", lambda: 10**7)
    monkeypatch.setattr(table_files, "MAX_TABLE_BYTES", 10**5)
    monkeypatch.setattr(np.lib.npyio.NpzFile, "__getitem__", None)
    for name, cause in {
        "t.npz": "of memory",
        "t.parquet": "of memory",
        "t.csv.gz": "holds more than",
    }.items():
        with pytest.raises(UserError, match=cause):
            dataset_of(tmp_path / name)


def test_a_second_file_is_the_test_part_and_predicting_it_prints_its_measures(tmp_path, cpl):
    CLEAN[:36].to_csv(tmp_path / "train.csv", index=False)
    CLEAN[36:].iloc[:, ::-1].to_parquet(tmp_path / "test.parquet", index=False)
    (run,) = train(tmp_path / "train.csv", tmp_path / "out", test=tmp_path / "test.parquet", **ONE_RUN)
    assert np.flatnonzero(run.tracked.parts == TEST).tolist() == list(range(36, 48))
    assert run.tracked.texts.ids[36] == "1 of test.parquet"
    printed = cpl("predict", run.path, tmp_path / "test.parquet", "-o", tmp_path / "p.csv").out
    assert f"{run.progress.measures['test']['mae']:.3f}" in printed and "12 graded" in printed
    CLEAN.drop(columns="size").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(UserError, match="lacks 'size'"):
        load(tmp_path, TEXT, test=str(tmp_path / "short.csv"))


def test_prediction_keeps_the_markers_and_the_units_of_training(tmp_path):
    table = CLEAN.assign(
        weight=CLEAN["weight"].map("{} kg".format), size=CLEAN["size"].mask(CLEAN.index < 4, -99)
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    (run,) = train(tmp_path / "t.csv", tmp_path / "out", missing=["size=-99"], **ONE_RUN)
    np.testing.assert_allclose(
        predict(run, tmp_path / "t.csv").iloc[:, 2:], run.arrays(run.progress.best)["p"], atol=1e-5
    )
    (tmp_path / "t.csv").write_text(table.to_csv(index=False).replace("kg", "lb"))
    with pytest.raises(UserError, match="is in lb, but the run was trained on kg"):
        predict(run, tmp_path / "t.csv")


def test_the_order_is_printed_and_a_grade_that_never_trains_gets_a_warning(tmp_path, cpl):
    split = np.where((CLEAN["grade"] == 6) | (CLEAN.index < 8), "test", "train")
    CLEAN.assign(part=split).to_csv(tmp_path / "t.csv", index=False)
    options = ("--split-column", "part", "--method", "sord", "--epochs", 1, "--no-umap")
    printed = cpl("train", tmp_path / "t.csv", "--out", tmp_path / "out", *options).err
    assert (
        "lowest to highest: '3', '4', '5', '6'" in printed
        and printed.count("'6' has no sample in the training") == 1
    )


FAULTS = {
    "no grade": "1.5,50,tea,",
    "null grade": "1.5,50,tea,#NULL!",
    "marked": "1.5,50,tea,-99",
    "header again": HEADER,
    "blank": "",
    "separators": ",,,",
    "only a grade": ",,,4",
}


@pytest.mark.slow
@example([(7 * place, fault) for place, fault in enumerate(FAULTS)], True, True)
@given(
    st.lists(st.tuples(st.integers(0, 48), st.sampled_from(list(FAULTS))), max_size=12),
    st.booleans(),
    st.booleans(),
)
def test_every_row_is_either_used_or_named(tmp_path_factory, faults, title, total):
    lines = BODY.splitlines()
    for place, fault in faults:
        lines.insert(place, FAULTS[fault])
    lines = ["Tasting notes"] * title + [HEADER, *lines] + ["Total,2400,,216"] * total
    samples = load(tmp_path_factory.mktemp("rows"), "\n".join(lines), missing="-99").samples
    named = [
        row
        for note in samples.notes
        for rows in re.findall(r": row ([\d, ]+)\.", note)
        for row in rows.split(", ")
    ]
    filled = [
        str(number) for number, line in enumerate(lines, start=1) if line.strip(",") and number != 1 + title
    ]
    assert sorted([*samples.ids, *named], key=int) == filled


def test_a_reader_that_loses_a_row_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "_account", lambda *_: None)
    with pytest.raises(RuntimeError, match="Of 49 rows or files, 48 are used and 0"):
        load(tmp_path, TEXT + "1,2,tea,\n")


def test_a_table_wider_than_long_is_read_like_its_first_columns_alone(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(12, 40)).round(2)).add_prefix("x").astype("str")
    table.iloc[:, 1], table.iloc[3, 2], table.iloc[5, 3] = [" red", "blue "] * 6, "", " n/a"
    table.to_csv(tmp_path / "wide.csv", index=False)
    table.iloc[:, :5].to_csv(tmp_path / "narrow.csv", index=False)
    pd.testing.assert_frame_equal(
        table_files.open_table(tmp_path / "wide.csv").cells.iloc[:, :5],
        table_files.open_table(tmp_path / "narrow.csv").cells,
    )
