import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import DataSpec, UserError, open_run, predict, train
from cpl_core.backbones import transformers as encoders
from cpl_core.data.sources import load_dataset
from tests.support.samples import reviews

QUICK = {"methods": ["hard-semicircular"], "umap": False, "snapshots": 2, "dim": 4}


@pytest.mark.slow
def test_frozen_text_trains_is_cached_and_predicts_in_any_form(encoder, tmp_path, cpl, monkeypatch):
    frame, own = reviews(), shutil.copytree(encoder, tmp_path / "my encoder")
    frame.loc[0, "review"], frame.loc[1, "review"] = 'the "plot" ' * 9 + "\n=dull", None
    frame.assign(shop=7).to_csv(tmp_path / "reviews.csv", index=False)
    words = ["train", tmp_path / "reviews.csv", "--label", "stars", "--method", "hard-linear", "--no-umap"]
    assert "--text-column review" in cpl(*words, "--out", tmp_path / "table", "--epochs", 1).err
    words += ["--text-column", "Review", "--backbone", own, "--epochs", 40, "--snapshots", 2, "--lr", 0.01]
    notes = cpl(*words, "--out", tmp_path).err
    assert (
        "have no 'review': row 3" in notes and "leaves out 'shop'" in notes and "limit of 16 tokens" in notes
    )
    run = open_run(tmp_path / "hard-linear-seed0")
    assert run.progress.measures["test"]["accuracy"] > 0.85
    assert run.tracked.texts.is_prose and run.tracked.texts.cells[0] == [frame["review"][0], "1"]
    with monkeypatch.context() as cached:
        cached.delattr(encoders, "Encoder")
        cpl(*words, "--out", tmp_path, "--seed", 1)

    texts = ["the film, so dull", "NA", "the plot is very great", "average"]
    wanted = predict(run, texts)
    assert wanted["prediction"][[0, 2]].tolist() == ["1", "3"]
    (tmp_path / "lines.txt").write_text("\r\n\r\n".join(texts), "utf-8-sig")
    pd.DataFrame({"REVIEW": texts}).to_csv(tmp_path / "one.csv", index=False)
    for data in (tmp_path / "lines.txt", tmp_path / "one.csv", pd.DataFrame({"review": texts})):
        np.testing.assert_allclose(predict(run, data).iloc[:, 2:], wanted.iloc[:, 2:], atol=1e-5)
    # Padding must not reach a text's embedding.
    np.testing.assert_allclose(
        predict(run, texts[3:]).iloc[0, 2:].astype(float), wanted.iloc[3, 2:].astype(float), atol=1e-4
    )
    (own / "config.json").write_text((own / "config.json").read_text() + " ")
    with pytest.raises(UserError, match="gone or has changed"):
        predict(run, texts)


@pytest.mark.slow
def test_a_fine_tuned_encoder_is_stored_with_its_run(encoder, tmp_path):
    frame = reviews()
    asked = QUICK | {"backbone": encoder, "fine_tune": True, "lr": 0.01, "batch_size": 4}
    (run,) = train((frame["review"].tolist(), frame["stars"]), tmp_path, **asked)
    assert run.epochs[-1] == 3 and run.progress.measures["test"]["accuracy"] > 0.8
    stored = run.arrays(run.progress.best)["p"]
    np.testing.assert_allclose(predict(run.path, frame["review"]).iloc[:, 2:], stored, atol=0.03)


def test_a_last_review_that_reads_like_a_total_is_kept_and_spaces_are_plain(tmp_path):
    pd.concat([reviews(30), pd.DataFrame({"review": ["so\xa0so\r\nreally", "Average"], "stars": 2})]).to_csv(
        tmp_path / "r.csv", index=False
    )
    dataset = load_dataset(DataSpec(source=str(tmp_path / "r.csv"), label="stars", text_column="review"))
    assert dataset.samples.inputs.tail(2).tolist() == ["so so\nreally", "Average"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbone": "cnn"}, "Hugging Face encoder"),
        ({"backbone": "nobody/nothing"}, "could not be loaded as a text encoder"),
        ({"freeze": True, "fine_tune": True}, "Choose one"),
        ({"text_column": "stars"}, "another column than the grade"),
        ({"text_column": "price"}, "holds no text"),
        ({"text_column": None, "fine_tune": True}, "needs a pretrained model"),
    ],
)
def test_mistakes_with_text_are_named(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(
            reviews().assign(price=1.5),
            tmp_path,
            label="stars",
            **QUICK,
            **{"text_column": "review"} | options,
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_accent_saved_apart_from_its_letter_gives_the_same_tokens(encoder, tmp_path):
    from transformers import BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "caf\u00e9", "tea"]
    shutil.copy(encoder / "config.json", tmp_path)
    vocabulary = {word: place for place, word in enumerate(words)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(tmp_path)
    tokens, _ = encoders.tokenise(str(tmp_path), ["caf\u00e9", "cafe\u0301"], 8)
    assert [ids.tolist() for ids in tokens] == [[2, 5, 3]] * 2
