import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import train
from cpl_core.analysis.subgroups import error_interval, group_cells
from tests.support.samples import graded_table, save_images


def grouped(*cells):
    groups = group_cells(pd.Series(cells))
    return [groups.names[code] for code in groups.codes]


def test_cells_group_as_their_writer_means_them():
    assert grouped("North", "north ", "", "NA", "none") == ["North", "North", "(empty)", "(empty)", "none"]
    assert group_cells(pd.Series(["10", "9", "9,0", "1,5"])).names == ["1,5", "9", "10"]
    assert grouped("", "") == ["(empty)"] * 2
    assert len(set(grouped(*map(str, range(25))))) == 25
    ages = group_cells(pd.Series([*map(str, range(1, 101)), ""])).names
    assert ages == ["1 to 20", "21 to 40", "41 to 60", "61 to 80", "81 to 100", "(empty)"]


@given(st.integers(0, 10**6), st.sampled_from([1e-7, 1, 1e4]), st.floats(0, 0.9))
def test_ranges_rise_and_have_their_own_names(seed, spread, zeros):
    rng = np.random.default_rng(seed)
    numbers = 1 + spread * rng.normal(size=200) * (rng.random(200) > zeros)
    groups = group_cells(pd.Series(numbers).map(repr))
    assert (np.diff(groups.codes[np.argsort(numbers)]) >= 0).all()
    assert len(set(groups.names)) == len(groups.names) == len(set(groups.codes))


@pytest.mark.parametrize("count", [8, 30, 200])
@pytest.mark.parametrize("chances", [(0.93, 0.06, 0.01, 0), (0.6, 0.33, 0.06, 0.01), (0.25, 0.4, 0.25, 0.1)])
def test_a_groups_interval_holds_its_true_error(count, chances):
    draws = np.random.default_rng(0).choice(4, (1000, count), p=chances)
    low, high = np.array([error_interval(errors) for errors in draws]).T
    true = np.arange(4) @ chances
    assert 0.91 < ((low <= true) & (true <= high)).mean() < 0.995 and (low >= 0).all() and (high > low).all()


@pytest.mark.slow
@pytest.mark.parametrize("tracked", [30, 1000])
def test_the_report_by_a_column_covers_every_test_sample(tracked, cpl, tmp_path):
    table = graded_table(400).assign(site=np.repeat(["A", "B"], 200))
    table.loc[200:, "size"] = table.loc[200:, "size"].sample(frac=1, random_state=0).to_numpy()
    table.to_csv(tmp_path / "t.csv", index=False)
    options = {"label": "grade", "drop": ["site"], "epochs": 8, "umap": False, "tracked": tracked}
    runs = train(tmp_path / "t.csv", tmp_path / "runs", methods=["sord"], seeds=[0, 1], **options)
    rows = pd.DataFrame(json.loads(cpl("report", tmp_path / "runs", "--by", "SITE", "--json").out))
    for run in runs:
        own = rows[rows["seed"] == run.info.seed].set_index("group")
        assert own["samples"].sum() == run.info.samples["test"] and own["mae"]["B"] > own["mae"]["A"]
        assert np.average(own["mae"], weights=own["samples"]) == pytest.approx(
            run.progress.measures["test"]["mae"]
        )
    assert " to " in cpl("report", runs[0].path, "--by", "size").out
    assert "'site'" in cpl("report", tmp_path / "runs", "--by", "sight", status=2).err


def test_images_keep_the_columns_that_are_asked_for(cpl, tmp_path):
    names = [
        path.relative_to(tmp_path).as_posix() for path in save_images(tmp_path / "images").rglob("*.png")
    ]
    table = pd.DataFrame(
        {"file": names, "grade": [name.split("/")[1] for name in names], "camera": ["x", "y"] * 15}
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    (run,) = train(
        tmp_path / "t.csv",
        tmp_path / "runs",
        image_column="file",
        show_columns=["camera"],
        methods=["sord"],
        epochs=1,
        umap=False,
    )
    assert list(run.tracked.texts.table()["camera"]) == list(table["camera"][run.tracked.rows])
    assert {row["group"] for row in json.loads(cpl("report", run.path, "--by", "camera", "--json").out)} <= {
        "x",
        "y",
    }
