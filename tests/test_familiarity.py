"""Samples that are unlike the training data are marked, and few others are."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cpl_core import predict, train
from cpl_core.data import kinds
from cpl_core.runs import schema
from cpl_core.watching import Note
from tests.support.samples import save_images

QUICK = {"methods": ["sord"], "umap": False, "snapshots": 2, "dim": 4, "width": 8, "epochs": 1}


def people(count, seed):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, count)
    columns = {
        "height": height,
        "span": height + rng.normal(0, 2, count),
        "income": rng.lognormal(3, 0.5, count),
    }
    return pd.DataFrame(columns | {"town": rng.choice(["a", "b"], count), "grade": np.arange(count) % 3})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    people(900, 0).to_csv(path := tmp_path_factory.mktemp("people") / "people.csv", index=False)
    return train(path, path.parent, **QUICK)[0]


def marked(run, data):
    return predict(run, data, familiarity=True)["unfamiliar"].mean()


def test_few_new_rows_are_marked_and_nearly_all_with_a_column_a_hundred_times_too_large(run):
    new = people(2000, 1)
    assert marked(run, new) <= 0.02 and "unfamiliar" not in predict(run, new)
    assert all(marked(run, new.assign(**{name: 100 * new[name]})) >= 0.95 for name in ("height", "income"))


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ({"height": 1.7}, "'height' is 1.7, and training had 1"),
        ({"height": 150, "span": 190}, "such a combination, above all of '(height|span)', '(height|span)'"),
        ({"town": "c"}, "'town' is 'c', which training never saw"),
    ],
)
def test_the_warning_names_the_column(cells, said, run):
    with pytest.warns(Note, match=f"Unfamiliar: 1 of 1 sample .*{said}"):
        predict(run, people(1, 1).assign(**cells))


def test_a_run_with_no_summary_gets_it_from_its_data(run, tmp_path, cpl):
    old = shutil.copytree(run.path, tmp_path / "old")
    (old / schema.FAMILIAR).unlink()
    people(3, 1).assign(income=[20, 1e5, 20]).to_csv(new := tmp_path / "new.csv", index=False)
    assert "Unfamiliar" not in cpl("predict", old, new, "-o", tmp_path / "plain.csv").err
    assert (
        "'3': 'income' is 100000" in cpl("predict", old, new, "-o", tmp_path / "out.csv", "--familiarity").err
    )
    assert pd.read_csv(tmp_path / "out.csv")["unfamiliar"].tolist() == [0, 1, 0]
    assert (old / schema.FAMILIAR).read_bytes() == (run.path / schema.FAMILIAR).read_bytes()


def test_an_image_of_something_else_is_marked_and_the_default_network_names_a_better_one(tmp_path):
    with pytest.warns(Note, match="--backbone resnet18.a1_in1k --freeze"):
        (run,) = train(save_images(tmp_path / "greys", count=30), tmp_path, **QUICK)
    Image.new("RGB", (16, 12), "red").save(tmp_path / "greys" / "red.png")
    table = predict(run, tmp_path / "greys", familiarity=True).set_index("id")
    assert table["unfamiliar"]["red.png"] == 1 and table["unfamiliar"].sum() <= 2


@pytest.mark.parametrize("block_cells", [1, 4, 100])
def test_a_row_has_the_digest_that_stored_runs_know_it_by(block_cells, monkeypatch):
    monkeypatch.setattr(kinds, "_BLOCK_CELLS", block_cells)
    table = pd.DataFrame({"size": [1.5, np.nan, -0.0, 1.5], "kind": pd.array(["a", None, "é", "a"], "str")})
    stored = [0xC9BBFFAD3B8EFC87, 0x6E73BFCF256EF1E8, 0x6D01CF9B2C2630FE, 0xC9BBFFAD3B8EFC87]
    assert kinds.KINDS["vectors"].row_digests(table).tolist() == stored
