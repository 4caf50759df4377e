"""Ratings as people keep them, and plain tables that hold some."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from PIL import Image
from pydantic import ValidationError

from cpl_core import DataSpec, Settings, UserError
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.training.plans import SeedPlan
from tests.support.ratings import PEOPLE, SHAPES, as_long, wide_table
from tests.support.samples import dataset_of


def load(table, folder=None, **options):
    if folder:
        table.to_csv(folder / "t.csv", index=False)
    return dataset_of(folder / "t.csv" if folder else table, **options)


def votes_by_id(dataset):
    return dict(zip(dataset.samples.ids, dataset.ratings.votes(4).tolist(), strict=True))


def tally(wide):
    return {
        row["item_id"]: [(row[PEOPLE] == grade).sum() for grade in range(1, 5)] for _, row in wide.iterrows()
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["table", "text", "images"])
@pytest.mark.parametrize("seed", range(2))
def test_the_three_shapes_hold_the_same_data_in_any_order_of_rows(kind, seed, tmp_path):
    wide, reading = wide_table(seed, 30), {}
    if kind == "text":
        wide["said"], reading = [f"sentence {place % 28}" for place in range(30)], {"text_column": "said"}
    if kind == "images":
        wide["file"], reading = wide["item_id"] + ".png", {"image_column": "file"}
        for place, name in enumerate(wide["file"]):
            Image.new("L", (8, 8), 8 * place).save(tmp_path / name)
    found = []
    for shape, options in SHAPES.values():
        table = shape(wide).sample(frac=1, random_state=len(found))
        found.append(dataset := load(table, tmp_path, id_column="item_id", **options, **reading))
        assert votes_by_id(dataset) == tally(wide) and dataset.classes == ["1", "2", "3", "4"]
        assert kind != "table" or list(dataset.samples.inputs) == ["size", "weight", "kind"]
    assert len({dataset.fingerprint for dataset in found}) == 1
    np.testing.assert_equal(*(dataset.ratings.arrays() for dataset in found[:2]))
    wide.loc[3, PEOPLE] = [1, 4, 4]
    assert load(wide, tmp_path, label=PEOPLE, **reading).fingerprint != found[0].fingerprint


def test_raters_may_stand_beside_each_rating_of_a_row():
    wide = wide_table(gaps=0)
    paired = wide.assign(s1=wide["ann"], w1="ann", s2=wide["bo"], w2="bo", s3=wide["cy"], w3="cy").drop(
        columns=PEOPLE
    )
    paired.loc[::2, ["s1", "w1", "s2", "w2"]] = paired.loc[::2, ["s2", "w2", "s1", "w1"]].to_numpy()
    dataset = load(paired, label=["s1", "s2", "s3"], rater=["w1", "w2", "w3"])
    np.testing.assert_equal(dataset.ratings.arrays(), load(wide, label=PEOPLE).ratings.arrays())
    assert list(dataset.samples.inputs) == ["size", "weight", "kind"]


@pytest.mark.parametrize("kind", [int, bool])
def test_one_hot_columns_are_the_same_data_as_their_label(kind, tmp_path):
    plain = wide_table(gaps=0).drop(columns=["bo", "cy"]).astype({"ann": int})
    dataset = load(
        pd.get_dummies(plain, columns=["ann"], prefix="", prefix_sep="", dtype=kind),
        tmp_path,
        counts=[*"1234"],
    )
    assert dataset.ratings is None and dataset.fingerprint == load(plain, label="ann").fingerprint


def test_counts_may_be_shares_and_classes_may_name_them():
    counts = SHAPES["counts"][0](wide_table()).rename(
        columns=lambda name: f"n{name}" if name.isdigit() else name
    )
    names = ["n1", "n2", "n3", "n4"]
    whole = load(counts, counts=names, classes=[*"abcd"])
    counts[names] = counts[names].div(counts[names].sum(axis=1), axis=0).round(2)
    shares = load(counts, counts=names)
    assert (whole.classes, shares.classes) == ([*"abcd"], names)
    np.testing.assert_allclose(shares.ratings.counts, whole.ratings.shares, atol=0.01)


def test_words_gaps_and_markers_are_read_as_in_one_label(tmp_path):
    wide, names = wide_table(), ["none", "mild", "bad", "worst"]
    worded = wide.assign(**{name: wide[name].map(dict(enumerate(names, 1))) for name in PEOPLE})
    worded = worded.fillna({"ann": "-", "bo": "skipped", "cy": "N/A"}).assign(
        bo=lambda own: own["bo"].str.upper()
    )
    worded.loc[len(wide)] = ["nobody", 1.0, 2.0, "a", None, None, None]
    dataset = load(worded, tmp_path, label=PEOPLE, classes=names, missing="skipped")
    assert votes_by_id(dataset) == tally(wide) and "have no rating: row 62" in " ".join(dataset.notes)
    assert load(wide, label=PEOPLE, bins=[2.5]).ratings.votes(2).sum(axis=0).tolist() == [
        (wide[PEOPLE] < 2.5).sum().sum(),
        (wide[PEOPLE] > 2.5).sum().sum(),
    ]


def test_a_labelled_code_for_no_rating_is_no_class(tmp_path):
    labels = dict(enumerate(["none", "mild", "bad", "worst"], 1)) | {9: "refused"}
    pyreadstat.write_sav(
        wide_table().fillna(9), tmp_path / "t.sav", variable_value_labels=dict.fromkeys(PEOPLE, labels)
    )
    dataset = load(tmp_path / "t.sav", label=PEOPLE, missing=9)
    assert dataset.classes == ["none", "mild", "bad", "worst"] and votes_by_id(dataset) == tally(wide_table())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_second_file_is_the_test_set(shape, tmp_path):
    (make, options), wide = SHAPES[shape], wide_table()
    make(wide[40:]).to_csv(tmp_path / "test.csv", index=False)
    dataset = load(make(wide[:40]), tmp_path, test=tmp_path / "test.csv", id_column="item_id", **options)
    assert votes_by_id(dataset) == tally(wide)
    assert set(dataset.samples.ids[dataset.samples.parts == TEST]) == set(wide["item_id"][40:])


@pytest.mark.parametrize("gap", [np.nan, -99])
def test_a_test_samples_gaps_are_filled_from_its_other_rows(gap):
    wide = wide_table(gaps=0)
    tests = as_long(wide[40:])
    tests.loc[~tests.duplicated("item_id"), "weight"] = gap
    long = load(as_long(wide[:40]), test=tests, rater="who", missing="weight=-99")
    assert long.fingerprint == load(wide[:40], test=wide[40:], label=PEOPLE).fingerprint


def test_a_long_table_needs_no_id_and_what_describes_a_rating_is_no_input():
    wide = wide_table()
    long = as_long(wide).assign(
        seconds=lambda own: np.arange(len(own)) * 1.5, who=lambda own: own["who"].str.title()
    )
    long.loc[long.duplicated("item_id"), "weight"] = np.nan
    wanted = load(wide, label=PEOPLE).fingerprint
    dataset = load(long, rater="who")
    assert dataset.fingerprint == wanted and "Left out 'seconds', which differs" in " ".join(dataset.notes)
    assert load(as_long(wide).drop(columns="item_id"), rater="who").fingerprint == wanted


@pytest.mark.parametrize(
    ("shape", "column", "value", "options", "said"),
    [
        ("wide", "bo", "x", {}, "'x' in column 'bo', row 7"),
        ("wide", "bo", "33", {}, "'33' in column 'bo', row 7"),
        ("wide", "bo", "2.5", {}, "'2.5' in column 'bo', row 7"),
        ("wide", "bo", "5", {"classes": [*"1234"]}, "'5' in column 'bo', row 7, is none of --classes"),
        ("wide", "bo", "high", {"bins": 2}, "row 7, is no number"),
        ("long", "grade", "2/3", {}, "'2/3' in column 'grade', row 7"),
        ("long", "who", "", {}, "Row 7 has a rating but no 'who'"),
        ("long", "item_id", "", {"id_column": "item_id"}, "Row 7 has no 'item_id'"),
        ("long", "size", "9", {"id_column": "item_id"}, "Rows 7 and .* their 'size' is '9'"),
        (
            "long",
            "part",
            "test",
            {"split_column": "part"},
            "Rows 7 and .* their 'part' is 'test' and 'train'",
        ),
        ("counts", "2", "-1", {}, "Row 7 has -1 in column '2'"),
        ("counts", "2", "1.5", {}, "Row 7 has 1.5 in column '2'"),
        ("counts", "2", "two", {}, "row 7 has 'two'"),
    ],
)
def test_a_bad_rating_is_named_with_its_row(shape, column, value, options, said, tmp_path):
    table = SHAPES[shape][0](wide_table(gaps=0).assign(part="train")).astype(str)
    table.loc[5, column] = value
    with pytest.raises(UserError, match=said):
        load(table, tmp_path, **SHAPES[shape][1], **options)


@pytest.mark.parametrize(
    "options", [{"counts": ["a", "b"], "label": "c"}, {"counts": ["a"]}, {"label": ["a", "b"], "rater": "c"}]
)
def test_shapes_are_not_mixed(options):
    with pytest.raises(ValidationError, match=r"--counts|--rater"):
        DataSpec(source="t.csv", **options)


def with_median(wide):
    return wide.assign(grade=wide[PEOPLE].quantile(0.5, axis=1, interpolation="lower"))


def renamed(pattern):
    return with_median(wide_table()).rename(
        columns={name: pattern.format(n) for n, name in enumerate(PEOPLE, 1)}
    )


PLAIN = {
    "raters": (lambda: renamed("rater{}"), {}, "--label rater1 --label rater2 --label rater3"),
    "people": (lambda: with_median(wide_table()), {}, "--label ann --label bo --label cy"),
    "a mean": (
        lambda: (own := wide_table()).assign(grade=own[PEOPLE].mean(axis=1)),
        {"bins": 3},
        "--label ann",
    ),
    "one of them": (
        lambda: renamed("score_{}").drop(columns="grade"),
        {"label": "score_1"},
        "--label score_1 --label score_2",
    ),
    "counts": (lambda: SHAPES["counts"][0](with_median(wide_table())), {}, "--counts 1,2,3,4"),
    "a row each": (lambda: as_long(wide_table()), {}, "--rater who --id-column item_id"),
    "no id": (
        lambda: as_long(wide_table()).drop(columns="item_id").rename(columns={"who": "Annotator"}),
        {},
        "--rater Annotator",
    ),
    "the rest": (lambda: renamed("rater{}"), {"label": ["rater1", "rater2"]}, "--label rater3"),
    "a consensus": (
        lambda: with_median(wide_table()).rename(columns={"grade": "z"}),
        {"label": PEOPLE},
        "Left out 'z'",
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_ratings_that_no_option_names_are_pointed_out_and_are_no_inputs(name, tmp_path):
    make, options, advice = PLAIN[name]
    dataset = load(table := make(), tmp_path, **options)
    assert list(dataset.samples.inputs) == ["size", "weight", "kind"] and advice in " ".join(dataset.notes)
    assert len(load(table, tmp_path, with_columns=True, **options).samples.inputs.columns) > 3
    parts = SeedPlan(dataset, DataSpec(source="t"), Settings(), 0).parts
    assert pd.Series(parts).groupby(dataset.samples.inputs["size"].to_numpy()).nunique().max() == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_surveys_answers_on_the_grades_own_scale_stay_inputs(seed):
    rng = np.random.default_rng(seed)
    answers = (rng.uniform(1, 5, (150, 1)) + rng.normal(size=(150, 6))).round().clip(1, 5)
    table = pd.DataFrame(answers, columns=["q1", "q2", "q3", "q4", "q5", "grade"])
    table = table.assign(
        doctor=rng.choice([*"abc"], 150), store_id=np.arange(150) // 5, area=np.arange(150) // 5 * 1.5
    )
    dataset = load(table)
    assert len(dataset.samples.inputs.columns) == 8 and dataset.samples.groups is None and not dataset.notes


def test_a_hidden_class_is_in_no_rating_that_trains_and_noise_moves_whole_samples():
    dataset = load(wide_table(), label=PEOPLE)
    plan = SeedPlan(dataset, DataSpec(source="t"), Settings(hide_class="2"), 0)
    votes, before = plan.truth.votes(4), dataset.ratings.votes(4)
    assert before[plan.parts == TRAIN, 1].any() and not votes[np.isin(plan.parts, (TRAIN, VAL)), 1].any()
    np.testing.assert_equal(votes[plan.parts == TEST], before[plan.parts == TEST])
    noisy = SeedPlan(dataset, DataSpec(source="t"), Settings(label_noise=0.5), 0)
    assert (noisy.labels != dataset.labels).any() and (noisy.truth.medians == noisy.labels).all()
