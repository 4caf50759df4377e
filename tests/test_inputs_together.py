"""Several texts, and text or images beside a table's columns."""

import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import UserError, explain, predict, train
from cpl_core.backbones.transformers import tokenise
from cpl_core.watching import Note
from tests.support.samples import reviews, save_images

QUICK = {"methods": ["centred-linear"], "umap": False, "snapshots": 2, "dim": 4, "width": 32}
pytestmark = pytest.mark.slow


def priced_reviews():
    """The text and the price each hold part of the grade."""
    frame, is_dear = reviews(300), np.random.default_rng(1).integers(0, 2, 300)
    return frame.assign(price=10 + 5 * is_dear + np.arange(300) % 5 / 4, stars=frame["stars"] + 3 * is_dear)


def mae(run):
    return run.progress.measures["test"]["mae"]


@pytest.mark.parametrize("fine_tune", [False, True])
def test_text_with_columns_beats_either_alone_and_is_explained_by_both(fine_tune, encoder, tmp_path):
    frame, options = priced_reviews(), QUICK | {"label": "stars", "epochs": 20, "lr": 0.005, "dropout": 0.1}
    options |= {"text_column": "review", "backbone": encoder, "fine_tune": fine_tune}
    (both,) = train(frame, tmp_path, with_columns=True, **options)
    # At best the price alone is off by 2/3, and the text alone by 3/2.
    assert mae(both) < 0.3
    pushes = explain(both, pd.DataFrame({"review": ["so, great"] * 2, "price": [10.5, 15.5]}))
    cheap, dear = pushes["push"][pushes["input"] == "price"]
    assert cheap < -0.5 and dear > 0.5 and "great" in set(pushes["input"])
    with pytest.raises(UserError, match="lacks 'price'"):
        predict(both, frame[["review"]])
    marked = predict(both, frame[:2].assign(price=[11, 1100]), familiarity=True)
    assert marked["unfamiliar"].tolist() == [0, 1]


def test_images_with_columns(tmp_path, cpl):
    names = sorted(path.name for path in save_images(tmp_path / "greys", ("0", "1"), 60).glob("*/*"))
    frame = pd.DataFrame({"file": names, "age": np.arange(120) % 2 * 40 + 20})
    frame.assign(grade=frame["file"].str[0].astype(int) + 2 * (frame["age"] > 40)).to_csv(
        path := tmp_path / "scans.csv", index=False
    )
    (run,) = train(path, tmp_path, image_column="file", with_columns=True, epochs=25, lr=0.01, **QUICK)
    assert mae(run) < 0.2
    cpl("explain", run.path, "--most", 1, "-o", tmp_path / "why.npz")
    with np.load(tmp_path / "why.npz") as why:
        assert (
            why["columns"].tolist() == ["age"]
            and why["heat"].ndim == 3
            and abs(why["column_pushes"][0, 0]) > 0.3
        )
    assert (
        "'age' beside its images"
        in cpl("predict", run.path, tmp_path / "greys", "-o", tmp_path / "p.csv", status=2).err
    )


def test_several_text_columns_are_all_read_and_every_typed_line_is_a_text(encoder, tmp_path, cpl):
    frame = reviews().assign(body="the plot")
    frame.to_csv(path := tmp_path / "two.csv", index=False)
    flags = [
        "--text-column",
        "review",
        "--text-column",
        "body",
        "--backbone",
        encoder,
        "--method",
        "sord",
        "--no-umap",
    ]
    cpl("train", path, "--label", "stars", *flags, "--lr", 0.01, "--dropout", 0, "--out", tmp_path)
    run = tmp_path / "sord-seed0"
    assert (predict(run, frame)["prediction"].astype(int) == frame["stars"]).mean() > 0.8
    texts = predict(run, ["Review", "", "Total"])
    assert texts["prediction"].isna().tolist() == [False, True, False]


def test_a_script_that_the_encoder_lacks_gets_a_note_and_a_folder_with_no_tokenizer_is_refused(
    encoder, tmp_path
):
    frame, options = reviews(30), QUICK | {"label": "stars", "text_column": "review", "epochs": 1}
    with pytest.warns(Note, match="does not know 100% .*multilingual"):
        train(
            frame.assign(review=["แย่มาก", "พอใช้ได้", "😍"] * 10),
            tmp_path / "thai",
            backbone=encoder,
            **options,
        )
    bare = shutil.copytree(
        encoder, tmp_path / "bare", ignore=shutil.ignore_patterns("token*", "vocab*", "special*")
    )
    with pytest.raises(UserError, match="has no tokenizer"):
        train(frame, tmp_path / "runs", backbone=bare, **options)


def test_an_encoder_that_takes_any_length(encoder, tmp_path):
    from transformers import AutoTokenizer, XLNetConfig, XLNetModel

    XLNetModel(XLNetConfig(vocab_size=16, d_model=8, n_layer=1, n_head=2, d_inner=8)).save_pretrained(
        tmp_path / "xlnet"
    )
    AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / "xlnet")
    assert tokenise(str(tmp_path / "xlnet"), ["so great"], 256)[1] == 256
    (run,) = train(
        reviews(30),
        tmp_path,
        label="stars",
        text_column="review",
        backbone=tmp_path / "xlnet",
        epochs=1,
        **QUICK,
    )
    assert run.status == "finished"
