"""The classes and their order, where a container has turned names into codes, or folders are nested."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import ConcatDataset, Dataset, Subset

from cpl_core import DataSpec, UserError, train
from cpl_core.data.classes import OrderNeeded, assign_classes, known_classes
from cpl_core.data.images.nesting import WhichFolders
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.new_samples import read_new_samples
from cpl_core.data.tables.encoding import fit_columns
from cpl_core.grading.data_again import plan_again
from tests.support.samples import dataset_of

RISING = ["none", "mild", "moderate", "severe"]
RANKS = np.arange(24) % 4
SIZES = RANKS + np.random.default_rng(0).normal(0, 0.3, 24)


def codes_in(names, rising=RISING):
    return np.array([names.index(rising[rank]) for rank in RANKS])


@pytest.mark.parametrize(
    "ordered",
    [
        ["2", "10", "11"],
        ["1930s", "1940s"],
        ["(0, 2)", "(8, 12)", "(15, 20)"],
        ["grade-2", "grade-10"],
        ["-2", "-1", "0"],
        ["0-9", "10-19", "100+"],
        ["0-499", "500-999", "1 000-4 999"],
        ["0–499", "500–999", "1,000–4,999", "5,000+"],
        [".25 mm", ".5 mm", "1 mm"],
        ["0,125 l", "0,5 l", "1 l"],
        ["No.2", "No.10"],
        ["1 of 5", "2 of 5"],
        ["1e-3", "1e-2", "0.5"],
        ["1 poor", "2 fair (5-10%)"],
        ["< 5", "[5, 10)", "≥ 10"],
        ["(0,50]", "(50,100]", "(100,200]", "(200,Inf]"],
        ["(-Inf,-5]", "(-5,100]", "(100,1e+03]", "(1e+03,2.5e+04]"],
        ["[1,250)", "[250,500)", "[500,750]"],
        ["(-inf, 0.999]", "(0.999, 2.125]", "(2.125, 11.0]", "(11.0, inf]"],
        ["0", "]0;100]", "]100;∞["],
        ["age(5,100]", "age(100,120]", "age(120,Inf]"],
        ["[500, 1,000)", "[1,000, 2,000)"],
    ],
)
def test_names_whose_numbers_leave_no_doubt_order_themselves(ordered):
    for names in (ordered[::-1], sorted(ordered)):
        classes, labels = assign_classes(pd.Series(names), None, None, [])
        assert classes == ordered and labels.tolist() == list(map(ordered.index, names))


@pytest.mark.parametrize(
    "names",
    [
        ["low", "mid", "high"],
        ["A", "B"],
        ["6 months", "2 years"],
        ["SI1", "VS2", "I3"],
        ["3+4", "4+3", "3+5"],
        ["3+4", "4+3"],
        ["1/4", "1/2", "3/4"],
        ["1/8", "1/4"],
        ["T1N1", "T2N0"],
        ["500-999", "1.000-4.999"],
        ["500", "1k", "5k"],
        ["1 year", "2 months"],
        ["0-10", "5-8"],
        ["10^-2", "10^-1", "2^3"],
    ],
)
def test_other_names_are_asked_about(names):
    with pytest.raises(OrderNeeded, match="--classes") as asked:
        assign_classes(pd.Series(names), None, None, [])
    assert all(name in str(asked.value) for name in names)


def hub_table(codes, names):
    features = {"label": {"_type": "ClassLabel", "names": names}, "size": {"_type": "Value"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table({"size": SIZES, "label": codes}, metadata=metadata)


def hub_file(folder, codes, names, name="hub.parquet"):
    pyarrow.parquet.write_table(hub_table(codes, names), folder / name)
    return folder / name


def npz_file(folder, codes, names):
    np.savez(folder / "d.npz", X=SIZES[:, None], y=codes, class_names=names)
    return folder / "d.npz"


class Coded(Dataset):
    def __init__(self, codes, names):
        self.codes, self.classes = codes, names

    def __len__(self):
        return len(self.codes)

    def __getitem__(self, row):
        return SIZES[row : row + 1], self.codes[row]


class Transformed(Dataset):
    def __init__(self, subset):
        self.subset = subset

    def __len__(self):
        return len(self.subset)

    def __getitem__(self, row):
        return self.subset[row]


def wrapped(folder, codes, names):
    parts = [Subset(Coded(codes, names), rows) for rows in (range(10), range(10, 24))]
    return Transformed(ConcatDataset(parts))


def stata_file(folder, codes, names):
    labels = {"label": dict(enumerate(names, start=1))}
    frame = pd.DataFrame({"size": SIZES, "label": codes + 1})
    pyreadstat.write_dta(frame, folder / "d.dta", variable_value_labels=labels)
    return folder / "d.dta"


CODED = {
    "Parquet": hub_file,
    "Arrow": lambda folder, *coded: hub_table(*coded),
    "npz": npz_file,
    "Dataset": lambda folder, *coded: Coded(*coded),
    "wrapped Dataset": wrapped,
}


@pytest.mark.parametrize("make", [*CODED.values(), stata_file], ids=[*CODED, "Stata"])
def test_codes_that_follow_the_alphabet_give_no_order(make, tmp_path):
    data = make(tmp_path, codes_in(sorted(RISING)), sorted(RISING))
    with pytest.raises(OrderNeeded, match="'none'"):
        dataset_of(data)
    dataset = dataset_of(data, classes=RISING)
    assert dataset.classes == RISING and dataset.labels.tolist() == RANKS.tolist()
    numbered = ["1", "2", "10", "11"]
    dataset = dataset_of(make(tmp_path, codes_in(sorted(numbered), numbered), sorted(numbered)))
    assert dataset.classes == numbered and dataset.labels.tolist() == RANKS.tolist()


@pytest.mark.parametrize("make", CODED.values(), ids=CODED)
def test_codes_in_an_order_of_their_own_are_the_same_data_by_name_or_by_number(make, tmp_path):
    data = make(tmp_path, RANKS, [*RISING, "absent"])
    named, numbered = dataset_of(data), dataset_of(data, classes=tuple("0123"))
    assert (named.classes, numbered.classes) == (RISING, list("0123"))
    plain = pd.DataFrame({named.samples.inputs.columns[0]: SIZES, "label": RANKS})
    assert named.fingerprint == numbered.fingerprint == dataset_of(plain).fingerprint
    assert (
        dataset_of(data, missing="mild").classes
        == dataset_of(data, missing="1").classes
        == ["none", *RISING[2:]]
    )


@pytest.mark.parametrize("make", [hub_file, CODED["Dataset"]])
@pytest.mark.parametrize("classes", [RISING, list("2013")])
def test_new_samples_are_graded_in_the_runs_own_terms(make, classes, tmp_path):
    data = make(tmp_path, codes_in(sorted(RISING)), sorted(RISING))
    columns = fit_columns(dataset_of(data, classes=classes).samples.inputs)
    samples = read_new_samples(
        DataSpec(**spec_fields(data, {})), columns, DataSpec(source=""), "vectors", classes
    )
    assert known_classes(samples.grades, classes, None).tolist() == RANKS.tolist()


def test_a_test_file_has_its_own_codes_and_minus_one_is_no_grade(tmp_path):
    data = hub_file(tmp_path, RANKS, RISING)
    test = hub_file(tmp_path, np.where(RANKS == 0, -1, 3 - RANKS), RISING[::-1], "test.parquet")
    assert dataset_of(data, test=test).labels.tolist() == [*RANKS, *RANKS[RANKS > 0]]
    with pytest.raises(UserError, match="No row of the test file"):
        dataset_of(data, test=hub_file(tmp_path, np.full(24, -1), RISING, "hidden.parquet"))
    Image.new("L", (4, 4)).save(picture := io.BytesIO(), "png")
    train_table, hidden = (
        hub_table(codes, RISING).append_column("image", [[picture.getvalue()] * 24])
        for codes in (RANKS, [-1] * 24)
    )
    with pytest.raises(UserError, match="No row of the test file"):
        dataset_of(train_table, test=hidden)


def save_tree(folder, routes, shared_names=False):
    for number, route in enumerate(routes):
        (folder / route).mkdir(parents=True)
        for index in range(2):
            name = f"{index}.png" if shared_names else f"{number}-{index}.png"
            Image.new("L", (4, 4), 2 * number + index).save(folder / route / name)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("as_tensors", [False, True])
def test_an_image_folder_is_ordered_by_its_folders_names(as_tensors, tmp_path):
    from torchvision.datasets import ImageFolder

    names = [str(grade) for grade in range(1, 13)]
    images = ImageFolder(save_tree(tmp_path / "all", names), np.asarray)
    dataset = dataset_of(images, as_tensors)
    assert dataset.classes == names
    assert [names[label] for label in dataset.labels] == [images.classes[code] for code in images.targets]
    fewer = ImageFolder(save_tree(tmp_path / "fewer", ["3", "12"]), np.asarray)
    assert dataset_of(images, as_tensors, test=fewer).labels[-4:].tolist() == [11, 11, 2, 2]
    with pytest.raises(UserError, match="number different classes"):
        dataset_of(ConcatDataset([images, fewer]), as_tensors)
    images.target_transform = lambda code: int(images.classes[code]) - 1
    assert dataset_of(Subset(images, range(24)), as_tensors).labels.tolist() == dataset.labels.tolist()


def test_labels_that_are_a_datasets_classes_themselves_are_no_codes():
    assert dataset_of(Coded(RANKS + 1, [1, 2, 3, 4, 5])).classes == list("1234")


def test_a_run_finds_its_data_again_where_that_leaves_the_order_open(tmp_path):
    names = ["absent", *RISING[1:]]
    path = stata_file(tmp_path, RANKS, names)
    (run,) = train(path, tmp_path, classes=names, methods="sord", epochs=1, umap=False, snapshots=2)
    # As a run stores it that took the order from the file.
    del run.info.data.spec["classes"]
    assert plan_again(run).dataset.classes == names


def test_an_ordered_arrow_column_keeps_its_order(tmp_path):
    grades = pa.DictionaryArray.from_arrays(RANKS.astype("int8"), RISING, ordered=True)
    frame = pa.table({"size": SIZES, "grade": grades}).to_pandas(types_mapper=pd.ArrowDtype)
    frame.to_parquet(tmp_path / "t.parquet")
    enum = pl.DataFrame({"size": SIZES, "grade": pl.Series(grades.to_pylist(), dtype=pl.Enum(RISING))})
    enum.write_parquet(tmp_path / "polars.parquet")
    pairs = [
        (frame[["size"]], frame["grade"]),
        (SIZES[:, None], frame["grade"]),
        (SIZES[:, None], enum["grade"]),
    ]
    for data in (frame, enum, *pairs, tmp_path / "t.parquet", tmp_path / "polars.parquet"):
        dataset = dataset_of(data)
        assert dataset.classes == RISING and dataset.labels.tolist() == RANKS.tolist()


def test_a_declared_order_holds_unless_it_sorts_numbers_as_words():
    def declared(names):
        return dataset_of((SIZES[:, None], pd.Categorical(np.array(names)[RANKS], ordered=True)))

    assert declared(["1", "2", "10", "11"]).classes == ["1", "2", "10", "11"]
    dataset = declared(["absent", "mild", "moderate", "severe"])
    assert dataset.labels.tolist() == RANKS.tolist() and "also the alphabet's" in dataset.samples.notes[0]


@pytest.mark.parametrize(
    ("outer", "inner"),
    [(["fold_0", "fold_1"], list("012")), (["2019", "2020"], RISING), (["train/1", "train/2"], list("012"))],
)
def test_nested_folders_are_asked_about_and_either_level_can_be_the_grade(outer, inner, tmp_path):
    save_tree(tmp_path, [f"{top}/{name}" for top in outer for name in inner])
    with pytest.raises(WhichFolders, match=f"within them.*'{inner[1]}'.*--classes"):
        dataset_of(tmp_path)
    for level, classes in ((-2, inner), (-3, [top.removeprefix("train/") for top in outer])):
        dataset = dataset_of(tmp_path, classes=classes)
        folders = [path.parts[level] for path in dataset.samples.inputs.paths]
        assert [classes[label] for label in dataset.labels] == folders


def test_folders_within_a_grade_that_cannot_be_grades_are_not_asked_about(tmp_path):
    for name, inner in {"patients": "patient{}", "wrapped": "images", "parts": "train"}.items():
        routes = [f"{grade}/{inner.format(grade)}" for grade in range(3)] + ["0/test", "1/test"]
        assert dataset_of(save_tree(tmp_path / name, routes)).classes == list("012")
    ages = save_tree(tmp_path / "ages", [f"{age}/{side}" for age in (20, 30, 40, 50) for side in "lr"])
    assert dataset_of(ages, bins=2).classes == ["< 40", "≥ 40"]


def test_versions_of_one_data_set_are_never_mixed(tmp_path):
    routes = [
        f"knee{side}/{part}/{grade}" for side in (24, 32) for part in ("train", "test") for grade in "01"
    ]
    save_tree(tmp_path / "split", routes)
    save_tree(tmp_path / "whole", [route.replace("/test", "") for route in routes if "test" in route], True)
    for name, options in (
        ("split", {}),
        ("split", {"classes": ("0", "1")}),
        ("whole", {"classes": ("0", "1")}),
    ):
        with pytest.raises(UserError, match=r"'knee24', 'knee32'.*Give one of these folders"):
            dataset_of(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("values", "counts"),
    [
        ([0] * 122 + list(range(1, 81)), [122, 20, 20, 20, 20]),
        (list(range(80)) + [100] * 122, [20, 20, 20, 20, 122]),
        (list(range(-40, 0)) + [0] * 122 + list(range(1, 41)), [20, 20, 122, 20, 20]),
        ([0] * 150 + [1] * 40 + [2, 3, 4] * 3, [150, 40, 3, 3, 3]),
        ([0] * 9 + [7], [9, 1]),
    ],
)
def test_a_tied_value_is_a_bin_of_its_own(values, counts):
    grades = pd.Series(values, dtype=float)
    classes, labels = assign_classes(grades, None, 5, [])
    assert np.bincount(labels).tolist() == counts
    assert known_classes(grades, classes, 5).tolist() == labels.tolist()


@given(st.lists(st.integers(1, 60), min_size=2, max_size=12), st.integers(2, 8))
def test_no_bin_is_empty_or_lost_to_ties(counts, bins):
    classes, labels = assign_classes(pd.Series(np.repeat(np.arange(len(counts)), counts)), None, bins, [])
    assert len(classes) == len(set(labels)) == min(bins, len(counts))
